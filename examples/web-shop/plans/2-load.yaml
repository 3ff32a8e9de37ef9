plans:
  - name: Checkout under load
    categories: [Load]
    root:
      testCase:
        children:
          - callKeyword: { keyword: FindShop }
          - set: { key: shopUrl, value: { expression: previous.url } }
          - threadGroup:
              nodeName: Four shoppers
              users: 4
              iterations: { expression: rounds }
              pacing: 20
              rampup: 100
              beforeThread:
                steps:
                  - callKeyword: { keyword: EnterShop }
              children:
                - callKeyword:
                    keyword: AddToCart
                    inputs:
                      - sku: T-1
                      - quantity: 3
                - callKeyword:
                    keyword: Checkout
                    children:
                      - assert: { actual: total, operator: EQUALS, expected: '13.50' }
              afterThread:
                steps:
                  - callKeyword: { keyword: SignOut }
              after:
                steps:
                  - performanceAssert: { measurementName: place order, expectedValue: 1000 }
