# The shipped ASAP7 table, scaled part by part to sky130.
name: sky130
basis: estimated
volts: 1.8
flip_flop_ns: 0.55
clock_pj: 0.05145
leakage_mw_per_mm2: 0.0004061
sram_bit_um2: 11.8
sram_leakage_mw_per_mm2: 1.788e-05
wire_ff_per_um: 0.2
wire_ns_per_mm: 0.08195
dram_pj_per_byte: 64.0
unsized_memory_bytes: 32768
array:
  area: {relaxed: 1.014, hurried_arrays: 0.75, hurried_arithmetic: 1.1, lingering: 0.1, hurried_steering: 1.344, level: 0.2022, reach: 0.13}
  delay: {gates: 1.639, loads: 0.0, level: 0.174, fanout: 0.3808}
  energy: {integer: 1.0, float: 1.0, value: 0.001}
parts:
  alu:
    area_um2: {add_bit: 10.54, cmp_bit: 6.357, logic_bit: 19.7, sel_bit: 3.344, shift_bit: 21.68, type_conv_bit: 5.4,
      fixed: 452.7}
    hurry_um2: {add_bit: 3.951, cmp_bit: 3.921, logic_bit: 2.35, sel_bit: 10.42, shift_bit: 3.34, type_conv_bit: 0.0,
      fixed: 76.02}
    flip_flops: {add_bit: 0.0, cmp_bit: 0.0, logic_bit: 0.0, sel_bit: 0.0, shift_bit: 0.0, type_conv_bit: 0.0, fixed: 0.0}
    delay_ns: {fixed: 0.8399, level: 0.3165, plain: 1.293}
    gates_ns: {fixed: 1.136, level: 0.1062, plain: 0.8275}
  multiplier:
    area_um2: {8_bits: 3571.0, 16_bits: 12670.0, 32_bits: 43850.0, 64_bits: 161000.0}
    hurry_um2: {8_bits: 2177.0, 16_bits: 8698.0, 32_bits: 26180.0, 64_bits: 105500.0}
    flip_flops: {8_bits: 0.0, 16_bits: 0.0, 32_bits: 0.0, 64_bits: 0.0}
    delay_ns: {8_bits: 2.923, 16_bits: 3.97, 32_bits: 5.201, 64_bits: 6.271}
    gates_ns: {8_bits: 2.031, 16_bits: 2.431, 32_bits: 3.232, 64_bits: 3.743}
    energy_pj: {8_bits: 6.543, 16_bits: 20.61, 32_bits: 62.44, 64_bits: 211.3}
  divider:
    area_um2: {ends_bit: 1.541, unrolled_step_bit: 34.91, loop_bit: 233.3, looped_step_bit: 52.72}
    hurry_um2: {ends_bit: 0.0, unrolled_step_bit: 24.04, loop_bit: 0.0, looped_step_bit: 44.51}
    flip_flops: {ends_bit: 0.0, unrolled_step_bit: 0.0, loop_bit: 3.413, looped_step_bit: 0.0}
    delay_ns: {unrolled_step_level: 0.2532, looped_step_level: 0.2854}
    gates_ns: {unrolled_step_level: 0.1535, looped_step_level: 0.1547}
    energy_pj: {unrolled_digit: 0.05056, unrolled_bit: 0.08648, looped_digit: 0.8481, looped_bit: 0.0}
  float_divider:
    area_um2: {ends_bit: 0.0, unrolled_step_bit: 73.76, loop_bit: 432.5, looped_step_bit: 55.07}
    hurry_um2: {ends_bit: 0.0, unrolled_step_bit: 46.22, loop_bit: 0.0, looped_step_bit: 46.16}
    flip_flops: {ends_bit: 1.815, unrolled_step_bit: 0.0, loop_bit: 0.0, looped_step_bit: 0.4293}
    delay_ns: {unrolled_step_level: 0.3168, looped_step_level: 0.2873}
    gates_ns: {unrolled_step_level: 0.173, looped_step_level: 0.1564}
    energy_pj: {unrolled_digit: 2.857, unrolled_bit: 0.1099, looped_digit: 0.8354, looped_bit: 0.08956}
  float_arithmetic:
    area_um2: {add_32: 9369.0, multiply_32: 30040.0, add_64: 22920.0, multiply_64: 119000.0}
    hurry_um2: {add_32: 3508.0, multiply_32: 11800.0, add_64: 6754.0, multiply_64: 63450.0}
    flip_flops: {add_32: 0.0, multiply_32: 0.0, add_64: 0.0, multiply_64: 0.0}
    delay_ns: {add_32: 6.682, multiply_32: 6.427, add_64: 8.57, multiply_64: 8.608}
    gates_ns: {add_32: 4.124, multiply_32: 4.293, add_64: 5.355, multiply_64: 5.578}
    energy_pj: {add_32: 24.23, multiply_32: 68.06, add_64: 56.68, multiply_64: 263.2}
  float_comparator:
    area_um2: {compare_bit: 33.58, select_bit: 23.09}
    hurry_um2: {compare_bit: 3.805, select_bit: 9.599}
    flip_flops: {compare_bit: 0.0, select_bit: 0.0}
    delay_ns: {level: 0.2103, select: 0.5223}
    gates_ns: {level: 0.1842, select: 0.2079}
  float_converter:
    area_um2: {float_32_word_16: 3778.0, float_32_word_64: 13480.0, float_64_word_16: 10550.0, float_64_word_64: 19400.0,
      float_32_word_32: 7438.0, float_64_word_32: 13000.0}
    hurry_um2: {float_32_word_16: 1321.0, float_32_word_64: 3555.0, float_64_word_16: 2612.0, float_64_word_64: 5038.0,
      float_32_word_32: 2867.0, float_64_word_32: 4200.0}
    flip_flops: {float_32_word_16: 0.0, float_32_word_64: 0.0, float_64_word_16: 0.0, float_64_word_64: 0.0, float_32_word_32: 0.0,
      float_64_word_32: 0.0}
    delay_ns: {float_32_word_16: 3.086, float_32_word_64: 5.53, float_64_word_16: 4.777, float_64_word_64: 5.923,
      float_32_word_32: 4.548, float_64_word_32: 5.123}
    gates_ns: {float_32_word_16: 1.941, float_32_word_64: 3.504, float_64_word_16: 2.944, float_64_word_64: 3.804,
      float_32_word_32: 2.777, float_64_word_32: 3.437}
  dot_product:
    area_um2: {product_bit: 23.25, sum_bit: 113.8}
    hurry_um2: {product_bit: 20.17, sum_bit: 51.94}
    flip_flops: {product_bit: 0.0, sum_bit: 0.0}
    delay_ns: {row_level: 0.3785, level: 0.4965}
    gates_ns: {row_level: 0.3149, level: 0.2202}
  packed_alu:
    area_um2: {byte: 744.8}
    hurry_um2: {byte: 179.4}
    flip_flops: {byte: 0.0}
    delay_ns: {fixed: 2.249}
    gates_ns: {fixed: 1.631}
  arbiter:
    area_um2: {write_bit: 7.889, read_bit: 0.0, held_bit: 75.18, row_bit: 11.2, divider_bit: 16.43}
    hurry_um2: {write_bit: 0.0, read_bit: 1.973, held_bit: 3.129, row_bit: 3.81, divider_bit: 10.01}
    flip_flops: {write_bit: 0.0, read_bit: 0.0, held_bit: 2.09, row_bit: 0.02618, divider_bit: 0.01529}
    delay_ns: {fixed: 0.1428, conflict: 0.4777, bank_level: 0.3448, user_level: 0.4033, divider: 2.458}
    gates_ns: {fixed: 0.09042, conflict: 0.4126, bank_level: 0.1817, user_level: 0.2363, divider: 1.613}
  address_generator:
    area_um2: {product_bit: 7.586, index_product_bit: 7.403, shift_bit: 11.21, index_shift_bit: 10.25, tree_bit: 1.932,
      term_bit: 22.57, adder_bit: 30.19}
    hurry_um2: {product_bit: 5.853, index_product_bit: 0.0, shift_bit: 9.095, index_shift_bit: 4.547, tree_bit: 2.807,
      term_bit: 27.19, adder_bit: 0.0}
    flip_flops: {product_bit: 0.0, index_product_bit: 0.0, shift_bit: 0.0, index_shift_bit: 0.0, tree_bit: 0.0,
      term_bit: 0.0, adder_bit: 0.0}
    delay_ns: {fixed: 0.0, level: 0.3173, row_level: 0.4181}
    gates_ns: {fixed: 0.427, level: 0.1428, row_level: 0.2516}
  dma:
    area_um2: {fixed: 25150.0, address_bit: 739.5, lane_bit: 27.68}
    hurry_um2: {fixed: 2193.0, address_bit: 0.0, lane_bit: 0.0}
    flip_flops: {fixed: 509.5, address_bit: 16.27, lane_bit: 0.2045}
    delay_ns: {fixed: 2.41}
    gates_ns: {fixed: 1.598}
  crossbar:
    area_um2: {operand_bit: 6.055, route_bit: 6.313, select: 7.051, bypass_bit: 10.79, register_bit: 19.44}
    hurry_um2: {operand_bit: 0.6201, route_bit: 0.0, select: 8.118, bypass_bit: 0.0, register_bit: 0.0}
    flip_flops: {operand_bit: 0.0, route_bit: 0.001661, select: 0.001592, bypass_bit: 0.04708, register_bit: 0.9749}
  counters:
    area_um2: {adder_bit: 307.7, state_bit: 0.0, read_bit: 38.64}
    hurry_um2: {adder_bit: 61.68, state_bit: 2.829, read_bit: 0.0}
    flip_flops: {adder_bit: 0.0, state_bit: 1.0, read_bit: 0.0}
    delay_ns: {fixed: 0.5135, level: 0.2329, read_level: 0.1955}
    gates_ns: {fixed: 0.5625, level: 0.1394, read_level: 0.08153}
  steering:
    area_um2: {fixed: 280.5, result_bit: 8.106, slot: 41.39}
    hurry_um2: {fixed: 310.9, result_bit: 1.797, slot: 8.934}
    flip_flops: {fixed: 0.0, result_bit: 0.0203, slot: 0.8785}
  sequencer:
    area_um2: {fixed: 10930.0, bit: 36.63, beat: 33.25}
    hurry_um2: {fixed: 593.6, bit: 4.616, beat: 0.0}
    flip_flops: {fixed: 184.2, bit: 1.035, beat: 1.188}
    delay_ns: {fixed: 1.462}
    gates_ns: {fixed: 1.024}
  step:
    area_um2: {add_bit: 8.477, logic_bit: 10.26, shift_bit: 10.14, product_bit: 32.42, increment_bit: 3.322, constant_product_bit: 29.64,
      compare_bit: 21.05, equal_bit: 11.61, test_bit: 2.359, select_bit: 11.34, to_float_bit: 23.09, to_integer_bit: 18.57,
      table_bit: 1.532}
    hurry_um2: {add_bit: 1.005, logic_bit: 0.0, shift_bit: 1.502, product_bit: 23.87, increment_bit: 0.7524, constant_product_bit: 30.93,
      compare_bit: 3.563, equal_bit: 0.8702, test_bit: 0.3391, select_bit: 3.043, to_float_bit: 9.802, to_integer_bit: 12.1,
      table_bit: 0.2525}
    flip_flops: {add_bit: 0.0, logic_bit: 0.0, shift_bit: 0.0, product_bit: 0.0, increment_bit: 0.0, constant_product_bit: 0.0,
      compare_bit: 0.0, equal_bit: 0.0, test_bit: 0.0, select_bit: 0.0, to_float_bit: 0.0, to_integer_bit: 0.0,
      table_bit: 0.0}
    delay_ns: {add: 0.0, add_level: 0.2125, gate: 0.1431, shift_level: 0.1648, sum_level: 0.2648, row_level: 0.4548,
      increment: 0.0, increment_level: 0.1698, compare_level: 0.1489, equal_level: 0.1092, test_level: 0.08093,
      select: 0.3807, to_float_level: 0.6455, to_integer_level: 0.4967, table_level: 0.1641}
    gates_ns: {add: 0.3076, add_level: 0.09649, gate: 0.1748, shift_level: 0.1228, sum_level: 0.1736, row_level: 0.2776,
      increment: 0.1119, increment_level: 0.09772, compare_level: 0.1505, equal_level: 0.1157, test_level: 0.09194,
      select: 0.1799, to_float_level: 0.3934, to_integer_level: 0.3224, table_level: 0.1065}
  register_file:
    area_um2: {bit: 32.41, read_bit: 6.924, bypass_bit: 48.06}
    hurry_um2: {bit: 0.0, read_bit: 2.964, bypass_bit: 9.323}
    flip_flops: {bit: 0.9996, read_bit: 0.001987, bypass_bit: 1.008}
  memory_port:
    area_um2: {fixed: 0.0, bit: 32.54, lane_bit: 7.739}
    hurry_um2: {fixed: 36.99, bit: 2.329, lane_bit: 0.0}
    flip_flops: {fixed: 2.105, bit: 0.1259, lane_bit: 0.0}
