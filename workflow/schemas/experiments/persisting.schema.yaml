type: object
additionalProperties: false
properties:
  repeats: { type: integer, minimum: 1, maximum: 100 }
  reps: { type: integer, minimum: 2, maximum: 100 }
  timed_loads: { type: integer, minimum: 256, maximum: 1048576 }
  stride_bytes: { type: integer, format: size, minimum: 32, maximum: 4096, multipleOf: 32 }
  set_aside_share: { type: number, minimum: 0.05, maximum: 1 }
  hot_over_l2: { type: number, minimum: 0.01, maximum: 1 }
  stream_over_l2: { type: number, minimum: 0.1, maximum: 32 }
  hot_sweep_over_l2:
    type: array
    minItems: 1
    uniqueItems: true
    items: { type: number, minimum: 0.01, maximum: 2 }
  stream_sweep_over_l2:
    type: array
    minItems: 1
    uniqueItems: true
    items: { type: number, minimum: 0, maximum: 32 }
  single_loads: { type: integer, minimum: 64, maximum: 16384 }
  analysis:
    type: object
    additionalProperties: false
    properties: {}
