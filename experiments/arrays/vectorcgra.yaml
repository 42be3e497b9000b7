# After VectorCGRA (tancheng/VectorCGRA), a generator, so this is one point of its space.
# Taken: tiles with a crossbar, 16 registers, multiply-add, phi and return units, and memory along two sides.
# Left out: its flow control on links, its vector and floating-point units, and several arrays on one network.
# The size, the king mesh and the memories are our choices.
per_cgra_defaults:
  {rows: 4, columns: 4, base_topology: king_mesh, word_bits: 32, ctrl_mem_items: 20, memory: {capacity: 16KB, banks: 8},
   constants: 1, counters: 1, address_terms: 2, address_multipliers: 0}
tile_defaults:
  num_registers: 16
  fu_types: [add, mul, logic, shift, cmp, sel, type_conv, phi, grant, constant, loop_control, return]
tile_overrides:
  - {tile_x: 0, tile_y: 0, fu_types: &memory [mem, mem_indexed, add, mul, logic, shift, cmp, sel, type_conv, phi, grant, constant, loop_control, return]}
  - {tile_x: 1, tile_y: 0, fu_types: *memory}
  - {tile_x: 2, tile_y: 0, fu_types: *memory}
  - {tile_x: 3, tile_y: 0, fu_types: *memory}
  - {tile_x: 0, tile_y: 1, fu_types: *memory}
  - {tile_x: 0, tile_y: 2, fu_types: *memory}
  - {tile_x: 0, tile_y: 3, fu_types: *memory}
