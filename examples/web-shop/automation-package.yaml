version: 1.2.0
name: Web shop

keywords:
  - Node: { name: StartShop, jsfile: project }
  - Node: { name: OpenShop, jsfile: project }
  - Node: { name: SignIn, jsfile: project }
  - Node: { name: Search, jsfile: project }
  - Node: { name: AddToCart, jsfile: project }
  - Node: { name: Checkout, jsfile: project, callTimeout: 10000 }
  - Node: { name: SignOut, jsfile: project }

plans:
  - name: Shop smoke tests
    categories: [Smoke]
    root:
      # This test case's session keeps the shop running while the sessions inside it visit.
      testCase:
        children:
          - callKeyword: { keyword: StartShop }
          - testSet:
              nodeName: Customers
              threads: 2
              children:
                - testCase:
                    nodeName: A customer buys a kettle
                    children:
                      - callKeyword: { keyword: OpenShop }
                      - callKeyword:
                          keyword: SignIn
                          inputs:
                            - user: customer
                            - password: demo
                          children:
                            - assert: { actual: signedIn, operator: EQUALS, expected: 'true' }
                      - callKeyword:
                          keyword: Search
                          inputs:
                            - text: kettle
                          children:
                            - assert: { actual: '$.products.length()', operator: EQUALS, expected: '2' }
                            - assert: { actual: '$.products[0].name', operator: CONTAINS, expected: kettle }
                      - callKeyword:
                          keyword: AddToCart
                          inputs:
                            - sku: K-1
                            - quantity: 2
                      - callKeyword:
                          keyword: Checkout
                          children:
                            - assert: { actual: total, operator: EQUALS, expected: '79.80' }
                            - assert: { actual: order, operator: MATCHES, expected: 'ORD-\d{6}' }
                - testCase:
                    nodeName: A wrong password is refused
                    children:
                      - callKeyword: { keyword: OpenShop }
                      - callKeyword:
                          keyword: SignIn
                          inputs:
                            - user: customer
                            - password: wrong
                          children:
                            - assert: { actual: signedIn, operator: EQUALS, expected: 'false' }

  - name: Checkout under load
    categories: [Load]
    root:
      testCase:
        children:
          - callKeyword: { keyword: StartShop }
          - threadGroup:
              nodeName: Four shoppers
              users: 4
              iterations: 25
              pacing: 20
              rampup: 100
              beforeThread:
                steps:
                  - callKeyword: { keyword: OpenShop }
                  - callKeyword:
                      keyword: SignIn
                      inputs:
                        - user: customer
                        - password: demo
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
