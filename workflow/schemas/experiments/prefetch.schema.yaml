type: object
additionalProperties: false
properties:
  repeats: { type: integer, minimum: 1, maximum: 100 }
  reps: { type: integer, minimum: 2, maximum: 100 }
  timed_loads: { type: integer, minimum: 256, maximum: 1048576 }
  stride_bytes: { type: integer, format: size, minimum: 32, maximum: 4096, multipleOf: 32 }
  knee_rise: { type: number, minimum: 0.02, maximum: 0.5 }
  miss_offsets_bytes:
    type: array
    minItems: 1
    uniqueItems: true
    items: { type: integer, minimum: 0, maximum: 992, multipleOf: 32 }
  misses_per_offset: { type: integer, minimum: 4, maximum: 128 }
  analysis:
    type: object
    additionalProperties: false
    properties: {}
