type: object
additionalProperties: false
properties:
  repeats: { type: integer, minimum: 1, maximum: 100 }
  rounds: { type: integer, minimum: 2, maximum: 100 }
  lines: { type: integer, minimum: 32, maximum: 255 }
  fill_offsets:
    type: array
    minItems: 2
    uniqueItems: true
    items: { type: integer, minimum: 8, maximum: 1016, multipleOf: 8 }
  overlap_delays:
    type: array
    minItems: 1
    uniqueItems: true
    items: { type: integer, minimum: 32, maximum: 1000 }
  footprints: { type: integer, minimum: 16, maximum: 256 }
  warm_up_laps: { type: integer, minimum: 2, maximum: 32 }
  samples: { type: integer, minimum: 256, maximum: 65536 }
  block_sizes:
    type: array
    minItems: 2
    uniqueItems: true
    items: { type: integer, minimum: 32, maximum: 1024, multipleOf: 32 }
  sum_length: { type: integer, minimum: 32, maximum: 4096, multipleOf: 32 }
  analysis:
    type: object
    additionalProperties: false
    properties:
      decisive_share: { type: number, exclusiveMinimum: 0.5, maximum: 1 }
      past_capacity:
        type: array
        minItems: 2
        maxItems: 2
        items: { type: number, exclusiveMinimum: 1, maximum: 2.5 }
      hit_rate_tolerance: { type: number, exclusiveMinimum: 0, maximum: 0.15 }
      equal_within: { type: number, exclusiveMinimum: 0, maximum: 0.5 }
