version: 1.2.0
name: Web shop

fragments:
  - plans/*.yaml

parameters:
  # A protected value reaches keywords, and is masked wherever else it turns up.
  - { key: password, value: open-sesame, protectedValue: true }
  - { key: rounds, value: '25' }
  - { key: rounds, value: '500', activationScript: "load == 'long'" }

keywords:
  - Node: { name: StartShop, jsfile: project }
  - Node: { name: OpenShop, jsfile: project }
  - Node: { name: SignIn, jsfile: project }
  - Node: { name: Search, jsfile: project }
  - Node: { name: AddToCart, jsfile: project }
  - Node: { name: Checkout, jsfile: project, callTimeout: 10000 }
  - Node: { name: SignOut, jsfile: project }
  - Composite:
      name: EnterShop
      plan:
        root:
          sequence:
            children:
              - callKeyword:
                  keyword: OpenShop
                  inputs:
                    - url: { expression: shopUrl }
              - callKeyword:
                  keyword: SignIn
                  inputs:
                    - user: customer
                    - password: { expression: password }
                  children:
                    - assert: { actual: signedIn, operator: EQUALS, expected: 'true' }
  - Composite:
      name: FindShop
      plan:
        root:
          sequence:
            children:
              - set: { key: url, value: { expression: "binding.hasVariable('shopUrl') ? shopUrl : null" } }
              - if:
                  condition: { expression: url == null }
                  children:
                    - callKeyword: { keyword: StartShop }
                    - set: { key: url, value: { expression: previous.url } }
              - return:
                  output:
                    - url: { expression: url }
