type: object
additionalProperties: false
properties:
  repeats: { type: integer, minimum: 1, maximum: 100 }
  reps: { type: integer, minimum: 2, maximum: 100 }
  timed_loads: { type: integer, minimum: 256, maximum: 1048576 }
  stride_bytes: { type: integer, format: size, minimum: 32, maximum: 4096, multipleOf: 32 }
  smallest_bytes: { type: integer, format: size, minimum: 4096, maximum: 16384 }
  largest_over_l2: { type: number, minimum: 2, maximum: 8 }
  sizes_per_octave: { type: integer, minimum: 6, maximum: 64 }
  resolution_bytes: { type: integer, format: size, minimum: 65536, maximum: 16777216 }
  single_loads: { type: integer, minimum: 64, maximum: 16384 }
  analysis:
    type: object
    additionalProperties: false
    properties: {}
