# After OpenEdgeCGRA (esl-epfl/OpenEdgeCGRA).
# Taken: a 4x4 torus of 32-bit cells, each with 4 registers and one immediate, that can all load and store.
# Left out: a program counter for each column, and the system bus. Four banks stand for its four columns' ports to memory.
# Values pass through crossbars here, where its cells spend an instruction. The sizes of the memories are ours.
per_cgra_defaults:
  {rows: 4, columns: 4, base_topology: torus, word_bits: 32, ctrl_mem_items: 32, memory: {capacity: 16KB, banks: 4},
   constants: 1, counters: 1, address_terms: 2, address_multipliers: 0}
tile_defaults:
  num_registers: 4
  fu_types: [mem, mem_indexed, add, mul, logic, shift, cmp, sel, type_conv, phi, grant, constant, loop_control, return]
