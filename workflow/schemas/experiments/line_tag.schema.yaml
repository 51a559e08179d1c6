type: object
additionalProperties: false
properties:
  repeats: { type: integer, minimum: 1, maximum: 100 }
  reps: { type: integer, minimum: 2, maximum: 100 }
  timed_loads: { type: integer, minimum: 256, maximum: 1048576 }
  strides_bytes:
    type: array
    minItems: 3
    uniqueItems: true
    items: { type: integer, format: size, enum: [32, 64, 128, 256, 512, 1024] }
  knee_rise: { type: number, minimum: 0.02, maximum: 0.5 }
  analysis:
    type: object
    additionalProperties: false
    properties:
      max_spread: { type: number, minimum: 0.01, maximum: 1 }
