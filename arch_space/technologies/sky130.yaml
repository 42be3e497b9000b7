# Made by `dse calibrate`. docs/cost.md explains the figures.
name: sky130
basis: synthesised
volts: 1.8
flip_flop_ns: 0.55
clock_pj: 0.05155
leakage_mw_per_mm2: 0.0004024
sram_bit_um2: 11.8
sram_leakage_mw_per_mm2: 1.788e-05
wire_ff_per_um: 0.2
wire_ns_per_mm: 0.08195
dram_pj_per_byte: 64.0
unsized_memory_bytes: 32768
array:
  area: {relaxed: 0.9722, hurried_arrays: 0.6332, hurried_arithmetic: 1.77, hurried_steering: 0.0, level: 0.2198}
  delay: {gates: 0.7226, loads: 1.287, level: 0.369, fanout: 0.2208}
  energy: {integer: 0.6971, float: 0.7343, value: 0.001222}
parts:
  alu:
    area_um2: {add_bit: 10.54, cmp_bit: 6.357, logic_bit: 19.7, sel_bit: 3.344, shift_bit: 21.68, type_conv_bit: 5.4,
      fixed: 452.7}
    hurry_um2: {add_bit: 3.951, cmp_bit: 3.921, logic_bit: 2.35, sel_bit: 10.42, shift_bit: 3.34, type_conv_bit: 0.0,
      fixed: 76.02}
    flip_flops: {add_bit: 0.0, cmp_bit: 0.0, logic_bit: 0.0, sel_bit: 0.0, shift_bit: 0.0, type_conv_bit: 0.0, fixed: 0.0}
    delay_ns: {fixed: 1.038, level: 0.1702, plain: 1.03}
    gates_ns: {fixed: 0.958, level: 0.07908, plain: 0.659}
  multiplier:
    area_um2: {8_bits: 3571.0, 16_bits: 12670.0, 32_bits: 43850.0, 64_bits: 161000.0}
    hurry_um2: {8_bits: 2177.0, 16_bits: 8698.0, 32_bits: 26180.0, 64_bits: 105500.0}
    flip_flops: {8_bits: 0.0, 16_bits: 0.0, 32_bits: 0.0, 64_bits: 0.0}
    delay_ns: {8_bits: 3.062, 16_bits: 3.855, 32_bits: 5.29, 64_bits: 6.157}
    gates_ns: {8_bits: 2.2, 16_bits: 2.651, 32_bits: 3.528, 64_bits: 4.056}
    energy_pj: {8_bits: 6.543, 16_bits: 20.61, 32_bits: 62.44, 64_bits: 211.3}
  divider:
    area_um2: {ends_bit: 55.91, unrolled_step_bit: 32.93, loop_bit: 179.5, looped_step_bit: 52.28}
    hurry_um2: {ends_bit: 32.61, unrolled_step_bit: 16.6, loop_bit: 0.0, looped_step_bit: 36.37}
    flip_flops: {ends_bit: 0.0, unrolled_step_bit: 0.0, loop_bit: 3.412, looped_step_bit: 0.0}
    delay_ns: {unrolled_step_level: 0.2635, looped_step_level: 0.2851}
    gates_ns: {unrolled_step_level: 0.1688, looped_step_level: 0.1721}
    energy_pj: {unrolled_digit: 0.2536, unrolled_bit: 0.07877, looped_digit: 0.8445, looped_bit: 0.0}
  float_divider:
    area_um2: {ends_bit: 0.0, unrolled_step_bit: 73.76, loop_bit: 432.5, looped_step_bit: 55.07}
    hurry_um2: {ends_bit: 0.0, unrolled_step_bit: 46.22, loop_bit: 0.0, looped_step_bit: 46.16}
    flip_flops: {ends_bit: 1.815, unrolled_step_bit: 0.0, loop_bit: 0.0, looped_step_bit: 0.4293}
    delay_ns: {unrolled_step_level: 0.3222, looped_step_level: 0.2819}
    gates_ns: {unrolled_step_level: 0.1913, looped_step_level: 0.175}
    energy_pj: {unrolled_digit: 2.857, unrolled_bit: 0.1099, looped_digit: 0.8354, looped_bit: 0.08956}
  float_arithmetic:
    area_um2: {add_32: 9369.0, multiply_32: 30040.0, add_64: 22920.0, multiply_64: 119000.0}
    hurry_um2: {add_32: 3508.0, multiply_32: 11800.0, add_64: 6754.0, multiply_64: 63450.0}
    flip_flops: {add_32: 0.0, multiply_32: 0.0, add_64: 0.0, multiply_64: 0.0}
    delay_ns: {add_32: 6.843, multiply_32: 6.492, add_64: 8.517, multiply_64: 8.434}
    gates_ns: {add_32: 4.148, multiply_32: 4.241, add_64: 5.443, multiply_64: 5.681}
    energy_pj: {add_32: 24.23, multiply_32: 68.06, add_64: 56.68, multiply_64: 263.2}
  float_comparator:
    area_um2: {compare_bit: 33.58, select_bit: 23.09}
    hurry_um2: {compare_bit: 3.805, select_bit: 9.599}
    flip_flops: {compare_bit: 0.0, select_bit: 0.0}
    delay_ns: {level: 0.2209, select: 0.5117}
    gates_ns: {level: 0.2111, select: 0.2249}
  float_converter:
    area_um2: {float_32_word_16: 3926.0, float_32_word_64: 13580.0, float_64_word_16: 10690.0, float_64_word_64: 19530.0,
      float_32_word_32: 7675.0, float_64_word_32: 13600.0}
    hurry_um2: {float_32_word_16: 1439.0, float_32_word_64: 5798.0, float_64_word_16: 2599.0, float_64_word_64: 5976.0,
      float_32_word_32: 2913.0, float_64_word_32: 3692.0}
    flip_flops: {float_32_word_16: 0.0, float_32_word_64: 0.0, float_64_word_16: 0.0, float_64_word_64: 0.0, float_32_word_32: 0.0,
      float_64_word_32: 0.0}
    delay_ns: {float_32_word_16: 3.089, float_32_word_64: 5.421, float_64_word_16: 4.695, float_64_word_64: 5.788,
      float_32_word_32: 4.604, float_64_word_32: 5.203}
    gates_ns: {float_32_word_16: 1.861, float_32_word_64: 3.329, float_64_word_16: 2.883, float_64_word_64: 3.707,
      float_32_word_32: 2.753, float_64_word_32: 3.332}
  dot_product:
    area_um2: {product_bit: 22.46, sum_bit: 120.0}
    hurry_um2: {product_bit: 17.64, sum_bit: 58.39}
    flip_flops: {product_bit: 0.0, sum_bit: 0.0}
    delay_ns: {row_level: 0.3455, level: 0.5556}
    gates_ns: {row_level: 0.2833, level: 0.3131}
  packed_alu:
    area_um2: {byte: 744.8}
    hurry_um2: {byte: 179.4}
    flip_flops: {byte: 0.0}
    delay_ns: {fixed: 2.249}
    gates_ns: {fixed: 1.814}
  arbiter:
    area_um2: {write_bit: 7.889, read_bit: 0.0, held_bit: 75.18, row_bit: 11.2, divider_bit: 16.43}
    hurry_um2: {write_bit: 0.0, read_bit: 1.973, held_bit: 3.129, row_bit: 3.81, divider_bit: 10.01}
    flip_flops: {write_bit: 0.0, read_bit: 0.0, held_bit: 2.09, row_bit: 0.02618, divider_bit: 0.01529}
    delay_ns: {fixed: 0.2104, conflict: 0.2695, bank_level: 0.4142, user_level: 0.4437, divider: 2.322}
    gates_ns: {fixed: 0.07394, conflict: 0.3517, bank_level: 0.1936, user_level: 0.2465, divider: 1.67}
  address_generator:
    area_um2: {product_bit: 7.976, index_product_bit: 0.0, shift_bit: 3.849, index_shift_bit: 6.839, tree_bit: 1.868,
      term_bit: 38.25, adder_bit: 53.0}
    hurry_um2: {product_bit: 5.818, index_product_bit: 0.0, shift_bit: 8.761, index_shift_bit: 2.165, tree_bit: 1.017,
      term_bit: 0.0, adder_bit: 8.027}
    flip_flops: {product_bit: 0.0, index_product_bit: 0.0, shift_bit: 0.0, index_shift_bit: 0.0, tree_bit: 0.0,
      term_bit: 0.0, adder_bit: 0.0}
    delay_ns: {fixed: 0.1157, level: 0.3268, row_level: 0.3738}
    gates_ns: {fixed: 0.4056, level: 0.163, row_level: 0.2801}
  dma:
    area_um2: {fixed: 24890.0, address_bit: 790.3, lane_bit: 25.54}
    hurry_um2: {fixed: 2580.0, address_bit: 0.0, lane_bit: 0.0}
    flip_flops: {fixed: 509.5, address_bit: 16.27, lane_bit: 0.2045}
    delay_ns: {fixed: 2.396}
    gates_ns: {fixed: 1.688}
  crossbar:
    area_um2: {operand_bit: 5.975, route_bit: 6.122, select: 8.382, bypass_bit: 6.473, register_bit: 24.75}
    hurry_um2: {operand_bit: 0.7665, route_bit: 0.0, select: 5.735, bypass_bit: 0.0, register_bit: 0.0}
    flip_flops: {operand_bit: 0.0, route_bit: 0.001804, select: 0.005984, bypass_bit: 0.04694, register_bit: 0.9721}
  counters:
    area_um2: {adder_bit: 299.1, state_bit: 3.339, read_bit: 34.48}
    hurry_um2: {adder_bit: 66.75, state_bit: 1.946, read_bit: 0.0}
    flip_flops: {adder_bit: 0.0, state_bit: 1.0, read_bit: 0.0}
    delay_ns: {fixed: 0.4332, level: 0.3596, read_level: 0.2222}
    gates_ns: {fixed: 0.5871, level: 0.2421, read_level: 0.1109}
  steering:
    area_um2: {fixed: 277.9, result_bit: 7.647, slot: 46.62}
    hurry_um2: {fixed: 161.5, result_bit: 1.877, slot: 5.605}
    flip_flops: {fixed: 0.0, result_bit: 0.01971, slot: 0.8812}
  sequencer:
    area_um2: {fixed: 10930.0, bit: 36.63, beat: 33.25}
    hurry_um2: {fixed: 593.6, bit: 4.616, beat: 0.0}
    flip_flops: {fixed: 184.2, bit: 1.035, beat: 1.188}
    delay_ns: {fixed: 1.462}
    gates_ns: {fixed: 1.019}
  step:
    area_um2: {add_bit: 10.1, increment_bit: 3.946, logic_bit: 8.758, shift_bit: 9.627, product_bit: 32.71, constant_product_bit: 36.24,
      compare_bit: 20.38, equal_bit: 11.89, test_bit: 2.587, select_bit: 16.22, to_float_bit: 23.78, to_integer_bit: 18.31,
      table_bit: 1.593}
    hurry_um2: {add_bit: 4.284, increment_bit: 2.295, logic_bit: 7.546, shift_bit: 2.976, product_bit: 27.83, constant_product_bit: 23.78,
      compare_bit: 5.81, equal_bit: 6.256, test_bit: 1.678, select_bit: 2.213, to_float_bit: 18.07, to_integer_bit: 8.641,
      table_bit: 0.3285}
    flip_flops: {add_bit: 0.0, increment_bit: 0.0, logic_bit: 0.0, shift_bit: 0.0, product_bit: 0.0, constant_product_bit: 0.0,
      compare_bit: 0.0, equal_bit: 0.0, test_bit: 0.0, select_bit: 0.0, to_float_bit: 0.0, to_integer_bit: 0.0,
      table_bit: 0.0}
    delay_ns: {add: 0.0, add_level: 0.2267, gate: 0.2375, shift_level: 0.1736, sum_level: 0.2481, row_level: 0.4345,
      increment: 0.0, increment_level: 0.1784, compare_level: 0.1603, equal_level: 0.1229, test_level: 0.1008, select: 0.4181,
      to_float_level: 0.6597, to_integer_level: 0.4926, table_level: 0.1634}
    gates_ns: {add: 0.3768, add_level: 0.1002, gate: 0.2273, shift_level: 0.1243, sum_level: 0.2074, row_level: 0.2689,
      increment: 0.0895, increment_level: 0.1101, compare_level: 0.1793, equal_level: 0.1275, test_level: 0.09927,
      select: 0.2031, to_float_level: 0.3907, to_integer_level: 0.3266, table_level: 0.1013}
  register_file:
    area_um2: {bit: 32.41, read_bit: 6.924, bypass_bit: 48.06}
    hurry_um2: {bit: 0.0, read_bit: 2.964, bypass_bit: 9.323}
    flip_flops: {bit: 0.9996, read_bit: 0.001987, bypass_bit: 1.008}
  memory_port:
    area_um2: {fixed: 0.0, bit: 32.54, lane_bit: 7.739}
    hurry_um2: {fixed: 36.99, bit: 2.329, lane_bit: 0.0}
    flip_flops: {fixed: 2.105, bit: 0.1259, lane_bit: 0.0}
