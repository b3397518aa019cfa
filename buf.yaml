version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
    - COMMENTS
  ignore:
    - protos/inference # its names are another project's
breaking:
  use:
    - FILE
