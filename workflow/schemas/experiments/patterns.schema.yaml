type: object
additionalProperties: false
properties:
  repeats: { type: integer, minimum: 1, maximum: 100 }
  reps: { type: integer, minimum: 2, maximum: 100 }
  lines: { type: integer, minimum: 16, maximum: 16384 }
  stride_bytes: { type: integer, format: size, minimum: 32, maximum: 1048576 }
  plain_lines: { type: integer, minimum: 1, maximum: 16384 }
  loads: { type: integer, minimum: 8, maximum: 1024 }
  laps: { type: integer, minimum: 4, maximum: 256 }
  analysis:
    type: object
    additionalProperties: false
    properties:
      shuffles: { type: integer, minimum: 100, maximum: 100000 }
