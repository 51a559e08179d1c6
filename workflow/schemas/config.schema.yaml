# Each file in experiments/ adds the section of its name. `keywords` lists the words that may stand
# in place of a list.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  devices:
    description: auto, none, or a list of CUDA indices, device names or UUIDs
    type: [string, array]
    keywords: [auto, none]
    items: { type: string, minLength: 1 }
  preset: { enum: [quick, default, paper] } # Before `run`, which defaults to it.
  run:
    description: up to 64 letters, digits, '_', '.' and '-', starting with a letter or digit
    type: string
    pattern: '^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}(?![\s\S])'
  experiments:
    type: [string, array]
    keywords: [all]
    minItems: 1
    items:
      enum:
        - map
        - patterns
        - stability
        - capacity
        - line_tag
        - prefetch
        - persisting
        - hierarchy
        - topology
        - sm_identity
        - die_identity
        - makespan
  shipped: { type: boolean }
  exclude: { type: array, items: { type: string, minLength: 1 } }
  allow_busy: { type: boolean }
  nodes:
    type: array
    uniqueItems: true
    items:
      description: a Slurm node name; `scontrol show hostnames` expands a range
      type: string
      pattern: '^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}(?![\s\S])'
  max_nodes: { type: integer, minimum: 1 }
  node_minutes: { type: integer, minimum: 1 }
  node_wait_minutes: { type: integer, minimum: 1 }
  timing:
    type: object
    additionalProperties: false
    properties:
      loads: { type: integer, minimum: 32, maximum: 4096 }
      short_loads: { type: integer, minimum: 4, maximum: 16 }
      line_spacing_bytes: { type: integer, format: size, minimum: 8, multipleOf: 8 }
      launch_ms: { type: number, minimum: 1, maximum: 1000 }
      attempts: { type: integer, minimum: 1, maximum: 100 }
      clock_tolerance: { type: number, exclusiveMinimum: 0, maximum: 1 }
      stall_cycles: { type: number, exclusiveMinimum: 0 }
      max_bad_share: { type: number, minimum: 0, maximum: 0.5 }
