version: v2
plugins:
  - local: protoc-gen-go
    out: .
    opt: module=github.com/croftworks/croft/api
  - local: protoc-gen-connect-go
    out: .
    opt: [module=github.com/croftworks/croft/api, simple, package_suffix]
