type: object
additionalProperties: false
properties:
  pages: { type: integer, minimum: 1, maximum: 64 }
  histograms:
    type: object
    additionalProperties: false
    properties:
      lines: { type: integer, minimum: 1, maximum: 64 }
      loads:
        type: array
        minItems: 1
        uniqueItems: true
        items: { type: integer, minimum: 1, maximum: 8192 }
      shots: &shots
        type: object
        additionalProperties: false
        properties:
          training: { type: integer, minimum: 1, maximum: 1000 }
          same_pages: { type: integer, minimum: 1, maximum: 1000 }
          other_pages: { type: integer, minimum: 1, maximum: 1000 }
  any_pages:
    type: object
    additionalProperties: false
    properties:
      training_lines: { type: integer, minimum: 16, maximum: 8192 }
      test_lines: { type: integer, minimum: 1, maximum: 1024 }
      loads: { type: integer, minimum: 4, maximum: 1024, multipleOf: 4 }
      shots: { type: integer, minimum: 1, maximum: 1000 }
  means:
    type: object
    additionalProperties: false
    properties:
      lines: { type: integer, minimum: 1, maximum: 1024 }
      loads:
        type: array
        minItems: 1
        uniqueItems: true
        items: { type: integer, minimum: 16, maximum: 16384 }
      shots: *shots
  analysis:
    type: object
    additionalProperties: false
    properties:
      trees: { type: integer, minimum: 1, maximum: 10000 }
