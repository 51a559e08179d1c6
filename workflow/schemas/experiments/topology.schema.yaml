type: object
additionalProperties: false
properties:
  clusters: { type: integer, minimum: 16, maximum: 16384 }
  pages: { type: integer, minimum: 1, maximum: 1024 }
  lines: { type: integer, minimum: 16, maximum: 1024 }
  sms: { type: integer, minimum: 1, maximum: 16 }
  analysis:
    type: object
    additionalProperties: false
    properties:
      folds: { type: integer, minimum: 2, maximum: 50 }
