type: object
additionalProperties: false
properties:
  repeats: { type: integer, minimum: 1, maximum: 100 }
  reps: { type: integer, minimum: 2, maximum: 100 }
  seconds: { type: number, exclusiveMinimum: 0, maximum: 604800 }
  checkpoints: { type: integer, minimum: 1, maximum: 100 }
  cooldown_seconds: { type: number, minimum: 0, maximum: 3600 }
  lines: { type: integer, minimum: 16, maximum: 16384 }
  loads: { type: integer, minimum: 16, maximum: 1024 }
  analysis:
    type: object
    additionalProperties: false
    properties: {}
