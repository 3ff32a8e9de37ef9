plans:
  - name: Shop smoke tests
    categories: [Smoke]
    root:
      # This test case's session keeps the shop running while the sessions inside it visit.
      testCase:
        children:
          - callKeyword: { keyword: FindShop }
          - set: { key: shopUrl, value: { expression: previous.url } }
          - testSet:
              nodeName: Customers
              threads: 2
              children:
                - forEach:
                    nodeName: Orders
                    dataSource:
                      csv: { file: data/orders.csv }
                    children:
                      - testCase:
                          nodeName: { expression: '"A customer buys ${row.search}"' }
                          children:
                            - callKeyword: { keyword: EnterShop }
                            - callKeyword:
                                keyword: Search
                                inputs:
                                  - text: { expression: row.search }
                                children:
                                  - assert:
                                      actual: $.products[0].name
                                      operator: CONTAINS
                                      expected: { expression: row.search }
                            - callKeyword:
                                keyword: AddToCart
                                inputs:
                                  - sku: { expression: 'previous.products[0].sku' }
                                  - quantity: { expression: row.quantity.toInteger() }
                            - callKeyword:
                                keyword: Checkout
                                children:
                                  - assert: { actual: total, operator: EQUALS, expected: { expression: row.total } }
                                  - assert: { actual: order, operator: MATCHES, expected: 'ORD-\d{6}' }
                - testCase:
                    nodeName: A wrong password is refused
                    children:
                      - callKeyword:
                          keyword: OpenShop
                          inputs:
                            - url: { expression: shopUrl }
                      - callKeyword:
                          keyword: SignIn
                          inputs:
                            - user: customer
                            - password: wrong
                          children:
                            - assert: { actual: signedIn, operator: EQUALS, expected: 'false' }
