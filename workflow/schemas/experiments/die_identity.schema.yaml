type: object
additionalProperties: false
properties:
  analysis:
    type: object
    additionalProperties: false
    properties:
      thresholds:
        type: object
        additionalProperties: false
        properties:
          noise_margin: { type: number, minimum: 1 }
          min_threshold_cycles: { type: number, exclusiveMinimum: 0 }
          missing_slice_chance: { type: number, exclusiveMinimum: 0, maximum: 1 }
      all_pairs_up_to: { type: integer, minimum: 0 }
      candidates: { type: integer, minimum: 1 }
