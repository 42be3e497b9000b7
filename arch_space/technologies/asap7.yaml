# Made by `dse calibrate`. docs/cost.md explains the figures.
name: asap7
basis: synthesised
volts: 0.7
flip_flop_ns: 0.075
clock_pj: 0.001664
leakage_mw_per_mm2: 1.235
sram_bit_um2: 0.043
sram_leakage_mw_per_mm2: 0.1336
wire_ff_per_um: 0.2
wire_ns_per_mm: 0.09259
dram_pj_per_byte: 64.0
unsized_memory_bytes: 32768
array:
  area: {relaxed: 1.103, hurried: 0.7294, hurried_multiplexers: 0.0, reach: 1.0}
  delay: {logic: 0.9632, joint: 2.202, level: 0.4046, fanout_level: 0.2802}
  energy: {operation: 0.6312, event: 0.0006804, cycle: 0.001641}
parts:
  alu:
    area_um2: {add_bit: 0.1717, cmp_bit: 0.1192, logic_bit: 0.3204, sel_bit: 0.09522, shift_bit: 0.3827, type_conv_bit: 0.07079,
      fixed: 6.899}
    hurry_um2: {add_bit: 0.1019, cmp_bit: 0.1544, logic_bit: 0.0284, sel_bit: 0.09931, shift_bit: 0.2324, type_conv_bit: 0.06344,
      fixed: 3.034}
    flip_flops: {add_bit: 0.0, cmp_bit: 0.0, logic_bit: 0.0, sel_bit: 0.0, shift_bit: 0.0, type_conv_bit: 0.0, fixed: 0.0}
    delay_ns: {fixed: 0.08531, level: 0.05946, lone_level: 0.04471}
  multiplier:
    area_um2: {8_bits: 57.81, 16_bits: 198.2, 32_bits: 740.2, 64_bits: 2775.0}
    hurry_um2: {8_bits: 89.55, 16_bits: 364.2, 32_bits: 1107.0, 64_bits: 4661.0}
    flip_flops: {8_bits: 0.0, 16_bits: 0.0, 32_bits: 0.0, 64_bits: 0.0}
    delay_ns: {8_bits: 0.571, 16_bits: 0.7755, 32_bits: 1.016, 64_bits: 1.225}
    energy_pj: {8_bits: 0.2985, 16_bits: 0.8855, 32_bits: 2.909, 64_bits: 11.01}
  divider:
    area_um2: {ends_bit: 0.7496, unrolled_step_bit: 0.5042, loop_bit: 3.113, looped_step_bit: 0.8939}
    hurry_um2: {ends_bit: 0.0, unrolled_step_bit: 0.8813, loop_bit: 0.0, looped_step_bit: 1.755}
    flip_flops: {ends_bit: 0.0, unrolled_step_bit: 0.0, loop_bit: 3.415, looped_step_bit: 0.0}
    delay_ns: {unrolled_step_level: 0.04857, looped_step_level: 0.05474}
    energy_pj: {unrolled_digit: 0.01219, unrolled_bit: 0.002927, looped_digit: 0.04524, looped_bit: 0.0}
  float_divider:
    area_um2: {ends_bit: 0.0, unrolled_step_bit: 1.08, loop_bit: 7.235, looped_step_bit: 0.9639}
    hurry_um2: {ends_bit: 0.0, unrolled_step_bit: 1.535, loop_bit: 0.3694, looped_step_bit: 1.716}
    flip_flops: {ends_bit: 1.561, unrolled_step_bit: 0.0, loop_bit: 0.0, looped_step_bit: 0.5051}
    delay_ns: {unrolled_step_level: 0.0614, looped_step_level: 0.05569}
    energy_pj: {unrolled_digit: 0.1092, unrolled_bit: 0.004199, looped_digit: 0.05163, looped_bit: 0.004089}
  float_arithmetic:
    area_um2: {add_32: 146.7, multiply_32: 464.0, add_64: 364.3, multiply_64: 1973.0}
    hurry_um2: {add_32: 178.8, multiply_32: 534.3, add_64: 381.1, multiply_64: 2755.0}
    flip_flops: {add_32: 0.0, multiply_32: 0.0, add_64: 0.0, multiply_64: 0.0}
    delay_ns: {add_32: 1.235, multiply_32: 1.188, add_64: 1.584, multiply_64: 1.591}
    energy_pj: {add_32: 0.9757, multiply_32: 3.003, add_64: 2.387, multiply_64: 12.51}
  float_comparator:
    area_um2: {compare_bit: 0.5129, select_bit: 0.4259}
    hurry_um2: {compare_bit: 0.3077, select_bit: 0.2372}
    flip_flops: {compare_bit: 0.0, select_bit: 0.0}
    delay_ns: {level: 0.04009, select: 0.0996}
  float_converter:
    area_um2: {float_32: 35.4, word_bit: 0.5192, float_64: 146.3}
    hurry_um2: {float_32: 36.69, word_bit: 0.3741, float_64: 93.41}
    flip_flops: {float_32: 0.0, word_bit: 0.0, float_64: 0.0}
    delay_ns: {float_32_word_16: 0.571, float_32_word_64: 0.9954, float_64_word_16: 0.8769, float_64_word_64: 1.082,
      float_32_word_32: 0.8454, float_64_word_32: 0.9524}
  dot_product:
    area_um2: {product_bit: 0.5039}
    hurry_um2: {product_bit: 0.7378}
    flip_flops: {product_bit: 0.0}
    delay_ns: {fixed: 0.4579, level: 0.2523}
  packed_alu:
    area_um2: {byte: 12.22}
    hurry_um2: {byte: 7.193}
    flip_flops: {byte: 0.0}
    delay_ns: {fixed: 0.4363}
  arbiter:
    area_um2: {write_bit: 0.0, read_bit: 0.1749, held_bit: 1.35, row_bit: 0.1736, divider_bit: 0.2726}
    hurry_um2: {write_bit: 0.0, read_bit: 0.0, held_bit: 0.2343, row_bit: 0.2021, divider_bit: 0.3284}
    flip_flops: {write_bit: 0.0, read_bit: 0.0, held_bit: 2.09, row_bit: 0.02654, divider_bit: 0.01521}
    delay_ns: {fixed: 0.0, bank_level: 0.08858, user_level: 0.1118, divider: 0.4678}
  address_generator:
    area_um2: {product_bit: 0.2526, shift_bit: 0.3236, tree_bit: 0.01223, adder_bit: 0.1861}
    hurry_um2: {product_bit: 0.1293, shift_bit: 0.3837, tree_bit: 0.07198, adder_bit: 0.0}
    flip_flops: {product_bit: 0.0, shift_bit: 0.0, tree_bit: 0.0, adder_bit: 0.0}
    delay_ns: {level: 0.06068, row_level: 0.08629, shift: 0.0}
  dma:
    area_um2: {fixed: 462.1, address_bit: 13.96, lane_bit: 0.4626}
    hurry_um2: {fixed: 82.53, address_bit: 0.0, lane_bit: 0.0}
    flip_flops: {fixed: 509.5, address_bit: 16.27, lane_bit: 0.2045}
    delay_ns: {fixed: 0.4462}
  crossbar:
    area_um2: {operand_bit: 0.07569, route_bit: 0.1153, select: 0.08699, bypass_bit: 0.2381, register_bit: 0.4581}
    hurry_um2: {operand_bit: 0.04929, route_bit: 0.0041, select: 0.2815, bypass_bit: 0.0, register_bit: 0.0}
    flip_flops: {operand_bit: 0.0, route_bit: 0.001764, select: 0.0004204, bypass_bit: 0.04739, register_bit: 0.9755}
  counters:
    area_um2: {adder_bit: 5.158, state_bit: 0.0, read_bit: 0.6952}
    hurry_um2: {adder_bit: 2.83, state_bit: 0.0, read_bit: 0.2068}
    flip_flops: {adder_bit: 0.0, state_bit: 1.0, read_bit: 0.0}
    delay_ns: {fixed: 0.1211, level: 0.06246, read_level: 0.05341}
  steering:
    area_um2: {fixed: 4.225, result_bit: 0.1362, slot: 0.7059}
    hurry_um2: {fixed: 3.963, result_bit: 0.02145, slot: 0.1637}
    flip_flops: {fixed: 0.0, result_bit: 0.02522, slot: 0.845}
  sequencer:
    area_um2: {fixed: 195.8, bit: 0.6439, beat: 0.5946}
    hurry_um2: {fixed: 30.28, bit: 0.04119, beat: 0.0}
    flip_flops: {fixed: 184.3, bit: 1.035, beat: 1.188}
    delay_ns: {fixed: 0.2566}
  register_file:
    area_um2: {bit: 0.6037, read_bit: 0.1367, bypass_bit: 0.7871}
    hurry_um2: {bit: 0.07781, read_bit: 0.008276, bypass_bit: 0.2713}
    flip_flops: {bit: 0.9996, read_bit: 0.002069, bypass_bit: 1.007}
  memory_port:
    area_um2: {fixed: 0.0, bit: 0.4499, lane_bit: 0.1101}
    hurry_um2: {fixed: 0.0, bit: 0.09174, lane_bit: 0.05713}
    flip_flops: {fixed: 2.092, bit: 0.1282, lane_bit: 0.0}
