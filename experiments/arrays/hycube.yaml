# After HyCUBE (Karunaratne, Mohite, Mitra and Peh, DAC 2017).
# Taken: a 4x4 mesh whose crossbars let a value cross several links in one cycle, few registers, and memory on the left column.
# Left out: its clockless repeaters and its instruction set. The sizes of the memories are ours, as are the counters.
per_cgra_defaults:
  {rows: 4, columns: 4, hops: 4, word_bits: 32, ctrl_mem_items: 32, memory: {capacity: 16KB, banks: 4},
   constants: 1, counters: 1, address_terms: 2, address_multipliers: 0}
tile_defaults:
  num_registers: 4
  fu_types: [add, mul, logic, shift, cmp, sel, type_conv, phi, grant, constant, loop_control, return]
tile_overrides:
  - {tile_x: 0, tile_y: 0, fu_types: &memory [mem, mem_indexed, add, mul, logic, shift, cmp, sel, type_conv, phi, grant, constant, loop_control, return]}
  - {tile_x: 0, tile_y: 1, fu_types: *memory}
  - {tile_x: 0, tile_y: 2, fu_types: *memory}
  - {tile_x: 0, tile_y: 3, fu_types: *memory}
