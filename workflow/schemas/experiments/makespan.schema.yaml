type: object
additionalProperties: false
properties:
  repeats: { type: integer, minimum: 1, maximum: 100 }
  serial_lines: { type: integer, minimum: 64, maximum: 4096 }
  fast_maps: { type: integer, minimum: 1, maximum: 100 }
  buffer_bytes: { type: integer, format: size, minimum: 8388608, maximum: 1073741824 }
  tasks_per_sm: { type: integer, minimum: 1, maximum: 256 }
  steps: { type: integer, minimum: 2, maximum: 2048 }
  trials: { type: integer, minimum: 2, maximum: 1000 }
  sweep_trials: { type: integer, minimum: 2, maximum: 1000 }
  threads_per_sm: { type: array, items: { type: integer, minimum: 2, maximum: 1024 } }
  l2_multiples: { type: array, items: { type: number, minimum: 0.01, maximum: 16 } }
  planned_tasks: { type: array, items: { type: integer, minimum: 1, maximum: 10000000 } }
  examples:
    type: array
    items: { type: string, enum: [sharded_counters, list_lookups, list_lookups_small] }
  example_trials: { type: integer, minimum: 2, maximum: 1000 }
  analysis: { type: object, additionalProperties: false, properties: {} }
