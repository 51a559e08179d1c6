type: object
additionalProperties: false
properties:
  repeats: { type: integer, minimum: 1, maximum: 100 }
  lines: { type: integer, minimum: 16, maximum: 16384 }
  launches: { type: integer, minimum: 2, maximum: 100 }
  repeat_launches: { type: integer, minimum: 1, maximum: 100 }
  analysis:
    type: object
    additionalProperties: false
    properties:
      rank_terms: { type: integer, minimum: 1, maximum: 32 }
