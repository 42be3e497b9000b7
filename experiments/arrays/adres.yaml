# After ADRES (Mei, Vernalde, Verkest, De Man and Lauwereins, FPL 2003).
# Taken: a 4x4 array with a small register file in each tile, whose first row reaches memory and shares a large file.
# That file is the tile with no units in row 0, which each tile of the first row reaches over a link.
# Left out: the VLIW mode of the first row, and reading the shared file within a cycle. The sizes are ours.
per_cgra_defaults:
  {rows: 5, columns: 4, base_topology: two_hop_mesh, word_bits: 32, ctrl_mem_items: 32, memory: {capacity: 16KB, banks: 4},
   constants: 1, counters: 1, address_terms: 2, address_multipliers: 0}
tile_defaults:
  num_registers: 8
  fu_types: [add, mul, logic, shift, cmp, sel, type_conv, phi, grant, constant, loop_control, return]
tile_overrides:
  - {tile_x: 0, tile_y: 0, existence: false}
  - {tile_x: 1, tile_y: 0, fu_types: [], num_registers: 32}
  - {tile_x: 2, tile_y: 0, existence: false}
  - {tile_x: 3, tile_y: 0, existence: false}
  - {tile_x: 0, tile_y: 1, fu_types: &memory [mem, mem_indexed, add, mul, logic, shift, cmp, sel, type_conv, phi, grant, constant, loop_control, return]}
  - {tile_x: 1, tile_y: 1, fu_types: *memory}
  - {tile_x: 2, tile_y: 1, fu_types: *memory}
  - {tile_x: 3, tile_y: 1, fu_types: *memory}
link_overrides:
  - {src_tile_x: 1, src_tile_y: 0, dst_tile_x: 1, dst_tile_y: 2, existence: false}
  - {src_tile_x: 1, src_tile_y: 2, dst_tile_x: 1, dst_tile_y: 0, existence: false}
  - {src_tile_x: 1, src_tile_y: 0, dst_tile_x: 0, dst_tile_y: 1}
  - {src_tile_x: 0, src_tile_y: 1, dst_tile_x: 1, dst_tile_y: 0}
  - {src_tile_x: 1, src_tile_y: 0, dst_tile_x: 2, dst_tile_y: 1}
  - {src_tile_x: 2, src_tile_y: 1, dst_tile_x: 1, dst_tile_y: 0}
  - {src_tile_x: 1, src_tile_y: 0, dst_tile_x: 3, dst_tile_y: 1}
  - {src_tile_x: 3, src_tile_y: 1, dst_tile_x: 1, dst_tile_y: 0}
