# Made by `dse calibrate`. docs/cost.md explains the figures.
name: asap7
basis: synthesised
volts: 0.7
flip_flop_ns: 0.075
clock_pj: 0.001664
leakage_mw_per_mm2: 1.233
sram_bit_um2: 0.043
sram_leakage_mw_per_mm2: 0.1336
wire_ff_per_um: 0.2
wire_ns_per_mm: 0.09259
dram_pj_per_byte: 64.0
unsized_memory_bytes: 32768
array:
  area: {relaxed: 1.086, hurried_arrays: 0.6334, hurried_arithmetic: 1.128, hurried_steering: 0.0, level: 0.2797}
  delay: {gates: 1.335, loads: 0.4266, level: 0.3556, fanout: 0.4362}
  energy: {integer: 0.8246, float: 0.8114, value: 0.003982}
parts:
  alu:
    area_um2: {add_bit: 0.1717, cmp_bit: 0.1192, logic_bit: 0.3204, sel_bit: 0.09522, shift_bit: 0.3827, type_conv_bit: 0.07079,
      fixed: 6.899}
    hurry_um2: {add_bit: 0.1019, cmp_bit: 0.1544, logic_bit: 0.0284, sel_bit: 0.09931, shift_bit: 0.2324, type_conv_bit: 0.06344,
      fixed: 3.034}
    flip_flops: {add_bit: 0.0, cmp_bit: 0.0, logic_bit: 0.0, sel_bit: 0.0, shift_bit: 0.0, type_conv_bit: 0.0, fixed: 0.0}
    delay_ns: {fixed: 0.1225, level: 0.04616, plain: 0.1886}
    gates_ns: {fixed: 0.1657, level: 0.01549, plain: 0.1207}
  multiplier:
    area_um2: {8_bits: 57.81, 16_bits: 198.2, 32_bits: 740.2, 64_bits: 2775.0}
    hurry_um2: {8_bits: 89.55, 16_bits: 364.2, 32_bits: 1107.0, 64_bits: 4661.0}
    flip_flops: {8_bits: 0.0, 16_bits: 0.0, 32_bits: 0.0, 64_bits: 0.0}
    delay_ns: {8_bits: 0.571, 16_bits: 0.7755, 32_bits: 1.016, 64_bits: 1.225}
    gates_ns: {8_bits: 0.3968, 16_bits: 0.4749, 32_bits: 0.6313, 64_bits: 0.7312}
    energy_pj: {8_bits: 0.2985, 16_bits: 0.8855, 32_bits: 2.909, 64_bits: 11.01}
  divider:
    area_um2: {ends_bit: 1.128, unrolled_step_bit: 0.4881, loop_bit: 2.699, looped_step_bit: 0.9056}
    hurry_um2: {ends_bit: 0.0, unrolled_step_bit: 0.9192, loop_bit: 0.0, looped_step_bit: 1.793}
    flip_flops: {ends_bit: 0.0, unrolled_step_bit: 0.0, loop_bit: 3.416, looped_step_bit: 0.0}
    delay_ns: {unrolled_step_level: 0.04795, looped_step_level: 0.05404}
    gates_ns: {unrolled_step_level: 0.02907, looped_step_level: 0.02929}
    energy_pj: {unrolled_digit: 0.01705, unrolled_bit: 0.002734, looped_digit: 0.04583, looped_bit: 0.0}
  float_divider:
    area_um2: {ends_bit: 0.0, unrolled_step_bit: 1.08, loop_bit: 7.235, looped_step_bit: 0.9639}
    hurry_um2: {ends_bit: 0.0, unrolled_step_bit: 1.535, loop_bit: 0.3694, looped_step_bit: 1.716}
    flip_flops: {ends_bit: 1.561, unrolled_step_bit: 0.0, loop_bit: 0.0, looped_step_bit: 0.5051}
    delay_ns: {unrolled_step_level: 0.0614, looped_step_level: 0.05569}
    gates_ns: {unrolled_step_level: 0.03354, looped_step_level: 0.03032}
    energy_pj: {unrolled_digit: 0.1092, unrolled_bit: 0.004199, looped_digit: 0.05163, looped_bit: 0.004089}
  float_arithmetic:
    area_um2: {add_32: 146.7, multiply_32: 464.0, add_64: 364.3, multiply_64: 1973.0}
    hurry_um2: {add_32: 178.8, multiply_32: 534.3, add_64: 381.1, multiply_64: 2755.0}
    flip_flops: {add_32: 0.0, multiply_32: 0.0, add_64: 0.0, multiply_64: 0.0}
    delay_ns: {add_32: 1.235, multiply_32: 1.188, add_64: 1.584, multiply_64: 1.591}
    gates_ns: {add_32: 0.7622, multiply_32: 0.7935, add_64: 0.9898, multiply_64: 1.031}
    energy_pj: {add_32: 0.9757, multiply_32: 3.003, add_64: 2.387, multiply_64: 12.51}
  float_comparator:
    area_um2: {compare_bit: 0.5129, select_bit: 0.4259}
    hurry_um2: {compare_bit: 0.3077, select_bit: 0.2372}
    flip_flops: {compare_bit: 0.0, select_bit: 0.0}
    delay_ns: {level: 0.04009, select: 0.0996}
    gates_ns: {level: 0.03513, select: 0.03964}
  float_converter:
    area_um2: {float_32_word_16: 65.57, float_32_word_64: 233.9, float_64_word_16: 183.2, float_64_word_64: 336.8,
      float_32_word_32: 129.1, float_64_word_32: 225.7}
    hurry_um2: {float_32_word_16: 56.38, float_32_word_64: 151.8, float_64_word_16: 111.5, float_64_word_64: 215.1,
      float_32_word_32: 122.4, float_64_word_32: 179.3}
    flip_flops: {float_32_word_16: 0.0, float_32_word_64: 0.0, float_64_word_16: 0.0, float_64_word_64: 0.0, float_32_word_32: 0.0,
      float_64_word_32: 0.0}
    delay_ns: {float_32_word_16: 0.5737, float_32_word_64: 1.028, float_64_word_16: 0.8881, float_64_word_64: 1.101,
      float_32_word_32: 0.8454, float_64_word_32: 0.9524}
    gates_ns: {float_32_word_16: 0.3608, float_32_word_64: 0.6514, float_64_word_16: 0.5473, float_64_word_64: 0.7072,
      float_32_word_32: 0.5163, float_64_word_32: 0.6389}
  dot_product:
    area_um2: {product_bit: 0.3913, sum_bit: 1.916}
    hurry_um2: {product_bit: 0.7832, sum_bit: 2.017}
    flip_flops: {product_bit: 0.0, sum_bit: 0.0}
    delay_ns: {row_level: 0.07514, level: 0.09857}
    gates_ns: {row_level: 0.06252, level: 0.04371}
  packed_alu:
    area_um2: {byte: 12.22}
    hurry_um2: {byte: 7.193}
    flip_flops: {byte: 0.0}
    delay_ns: {fixed: 0.4363}
    gates_ns: {fixed: 0.3164}
  arbiter:
    area_um2: {write_bit: 0.0, read_bit: 0.1749, held_bit: 1.35, row_bit: 0.1736, divider_bit: 0.2726}
    hurry_um2: {write_bit: 0.0, read_bit: 0.0, held_bit: 0.2343, row_bit: 0.2021, divider_bit: 0.3284}
    flip_flops: {write_bit: 0.0, read_bit: 0.0, held_bit: 2.09, row_bit: 0.02654, divider_bit: 0.01521}
    delay_ns: {fixed: 0.02762, conflict: 0.0924, bank_level: 0.06669, user_level: 0.07801, divider: 0.4754}
    gates_ns: {fixed: 0.01749, conflict: 0.07981, bank_level: 0.03514, user_level: 0.04571, divider: 0.312}
  address_generator:
    area_um2: {product_bit: 0.09472, index_product_bit: 0.09244, shift_bit: 0.14, index_shift_bit: 0.128, tree_bit: 0.02412,
      term_bit: 0.2818, adder_bit: 0.377}
    hurry_um2: {product_bit: 0.1363, index_product_bit: 0.0, shift_bit: 0.2118, index_shift_bit: 0.1059, tree_bit: 0.06538,
      term_bit: 0.6331, adder_bit: 0.0}
    flip_flops: {product_bit: 0.0, index_product_bit: 0.0, shift_bit: 0.0, index_shift_bit: 0.0, tree_bit: 0.0,
      term_bit: 0.0, adder_bit: 0.0}
    delay_ns: {fixed: 0.0, level: 0.06284, row_level: 0.08282}
    gates_ns: {fixed: 0.08458, level: 0.02829, row_level: 0.04984}
  dma:
    area_um2: {fixed: 459.5, address_bit: 14.23, lane_bit: 0.4462}
    hurry_um2: {fixed: 71.22, address_bit: 0.0, lane_bit: 0.0}
    flip_flops: {fixed: 509.5, address_bit: 16.27, lane_bit: 0.2045}
    delay_ns: {fixed: 0.4361}
    gates_ns: {fixed: 0.2892}
  crossbar:
    area_um2: {operand_bit: 0.07497, route_bit: 0.1163, select: 0.09368, bypass_bit: 0.2544, register_bit: 0.438}
    hurry_um2: {operand_bit: 0.05526, route_bit: 0.0006995, select: 0.2119, bypass_bit: 0.0, register_bit: 0.0}
    flip_flops: {operand_bit: 0.0, route_bit: 0.001986, select: 0.003923, bypass_bit: 0.0471, register_bit: 0.9732}
  counters:
    area_um2: {adder_bit: 5.055, state_bit: 0.03789, read_bit: 0.6499}
    hurry_um2: {adder_bit: 2.987, state_bit: 0.0, read_bit: 0.143}
    flip_flops: {adder_bit: 0.0, state_bit: 1.0, read_bit: 0.0}
    delay_ns: {fixed: 0.1331, level: 0.06037, read_level: 0.05067}
    gates_ns: {fixed: 0.1458, level: 0.03613, read_level: 0.02113}
  steering:
    area_um2: {fixed: 2.892, result_bit: 0.1435, slot: 0.6703}
    hurry_um2: {fixed: 1.579, result_bit: 0.03351, slot: 0.234}
    flip_flops: {fixed: 0.0, result_bit: 0.0251, slot: 0.844}
  sequencer:
    area_um2: {fixed: 195.8, bit: 0.6439, beat: 0.5946}
    hurry_um2: {fixed: 30.28, bit: 0.04119, beat: 0.0}
    flip_flops: {fixed: 184.3, bit: 1.035, beat: 1.188}
    delay_ns: {fixed: 0.2566}
    gates_ns: {fixed: 0.1798}
  step:
    area_um2: {add_bit: 0.1446, increment_bit: 0.05666, logic_bit: 0.175, shift_bit: 0.1729, product_bit: 0.553,
      constant_product_bit: 0.5055, compare_bit: 0.359, equal_bit: 0.1981, test_bit: 0.04024, select_bit: 0.1934,
      to_float_bit: 0.3938, to_integer_bit: 0.3167, table_bit: 0.02614}
    hurry_um2: {add_bit: 0.04386, increment_bit: 0.03284, logic_bit: 0.0, shift_bit: 0.06554, product_bit: 1.042,
      constant_product_bit: 1.35, compare_bit: 0.1555, equal_bit: 0.03798, test_bit: 0.0148, select_bit: 0.1328,
      to_float_bit: 0.4278, to_integer_bit: 0.5282, table_bit: 0.01102}
    flip_flops: {add_bit: 0.0, increment_bit: 0.0, logic_bit: 0.0, shift_bit: 0.0, product_bit: 0.0, constant_product_bit: 0.0,
      compare_bit: 0.0, equal_bit: 0.0, test_bit: 0.0, select_bit: 0.0, to_float_bit: 0.0, to_integer_bit: 0.0,
      table_bit: 0.0}
    delay_ns: {add: 0.0, add_level: 0.04152, gate: 0.02796, shift_level: 0.03219, sum_level: 0.05173, row_level: 0.08885,
      increment: 0.0, increment_level: 0.03317, compare_level: 0.02909, equal_level: 0.02134, test_level: 0.01581,
      select: 0.07437, to_float_level: 0.1261, to_integer_level: 0.09703, table_level: 0.03206}
    gates_ns: {add: 0.0601, add_level: 0.01885, gate: 0.03415, shift_level: 0.02399, sum_level: 0.03392, row_level: 0.05424,
      increment: 0.02186, increment_level: 0.01909, compare_level: 0.02941, equal_level: 0.0226, test_level: 0.01796,
      select: 0.03515, to_float_level: 0.07686, to_integer_level: 0.06299, table_level: 0.0208}
  register_file:
    area_um2: {bit: 0.6037, read_bit: 0.1367, bypass_bit: 0.7871}
    hurry_um2: {bit: 0.07781, read_bit: 0.008276, bypass_bit: 0.2713}
    flip_flops: {bit: 0.9996, read_bit: 0.002069, bypass_bit: 1.007}
  memory_port:
    area_um2: {fixed: 0.0, bit: 0.4499, lane_bit: 0.1101}
    hurry_um2: {fixed: 0.0, bit: 0.09174, lane_bit: 0.05713}
    flip_flops: {fixed: 2.092, bit: 0.1282, lane_bit: 0.0}
