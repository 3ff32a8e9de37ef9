version: 1.2.0
name: Browser tests

keywords:
  - Node: { name: OpenShop, jsfile: project, callTimeout: 60000 }
  - Node: { name: Search, jsfile: project, callTimeout: 30000 }
  - Node: { name: AddToCart, jsfile: project, callTimeout: 30000 }
  - Node: { name: Checkout, jsfile: project, callTimeout: 30000 }

plans:
  - name: Orders
    root:
      testSet:
        children:
          - forEach:
              threads: 2
              dataSource:
                csv: { file: data/orders.csv }
              children:
                # Each test case is a session, with a browser of its own.
                - testCase:
                    nodeName: { expression: '"Order ${row.quantity} ${row.product}"' }
                    children:
                      - callKeyword: { keyword: OpenShop }
                      - callKeyword:
                          keyword: Search
                          inputs:
                            - text: { expression: row.product }
                      - callKeyword:
                          keyword: AddToCart
                          inputs:
                            - product: { expression: row.product }
                            - quantity: { expression: row.quantity.toInteger() }
                      - callKeyword:
                          keyword: Checkout
                          children:
                            - assert: { actual: total, operator: EQUALS, expected: { expression: row.total } }
