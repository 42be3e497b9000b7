# Made by `dse calibrate`. docs/cost.md explains the figures.
name: sky130
basis: synthesised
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
  area: {relaxed: 0.9534, hurried: 0.7096, hurried_multiplexers: 0.2675, reach: 4.0}
  delay: {logic: 0.9641, joint: 1.202, level: 0.2601, fanout_level: 0.06965}
  energy: {operation: 0.5237, event: 8.678e-05, cycle: 0.0006284}
parts:
  alu:
    area_um2: {add_bit: 10.54, cmp_bit: 6.357, logic_bit: 19.7, sel_bit: 3.344, shift_bit: 21.68, type_conv_bit: 5.4,
      fixed: 452.7}
    hurry_um2: {add_bit: 3.951, cmp_bit: 3.921, logic_bit: 2.35, sel_bit: 10.42, shift_bit: 3.34, type_conv_bit: 0.0,
      fixed: 76.02}
    flip_flops: {add_bit: 0.0, cmp_bit: 0.0, logic_bit: 0.0, sel_bit: 0.0, shift_bit: 0.0, type_conv_bit: 0.0, fixed: 0.0}
    delay_ns: {fixed: 0.7997, level: 0.2564, lone_level: 0.243}
  multiplier:
    area_um2: {8_bits: 3571.0, 16_bits: 12670.0, 32_bits: 43850.0, 64_bits: 161000.0}
    hurry_um2: {8_bits: 2177.0, 16_bits: 8698.0, 32_bits: 26180.0, 64_bits: 105500.0}
    flip_flops: {8_bits: 0.0, 16_bits: 0.0, 32_bits: 0.0, 64_bits: 0.0}
    delay_ns: {8_bits: 3.062, 16_bits: 3.855, 32_bits: 5.29, 64_bits: 6.157}
    energy_pj: {8_bits: 6.543, 16_bits: 20.61, 32_bits: 62.44, 64_bits: 211.3}
  divider:
    area_um2: {ends_bit: 1.541, unrolled_step_bit: 34.91, loop_bit: 233.3, looped_step_bit: 52.72}
    hurry_um2: {ends_bit: 0.0, unrolled_step_bit: 24.04, loop_bit: 0.0, looped_step_bit: 44.51}
    flip_flops: {ends_bit: 0.0, unrolled_step_bit: 0.0, loop_bit: 3.413, looped_step_bit: 0.0}
    delay_ns: {unrolled_step_level: 0.2645, looped_step_level: 0.2811}
    energy_pj: {unrolled_digit: 0.05056, unrolled_bit: 0.08648, looped_digit: 0.8481, looped_bit: 0.0}
  float_divider:
    area_um2: {ends_bit: 0.0, unrolled_step_bit: 73.76, loop_bit: 432.5, looped_step_bit: 55.07}
    hurry_um2: {ends_bit: 0.0, unrolled_step_bit: 46.22, loop_bit: 0.0, looped_step_bit: 46.16}
    flip_flops: {ends_bit: 1.815, unrolled_step_bit: 0.0, loop_bit: 0.0, looped_step_bit: 0.4293}
    delay_ns: {unrolled_step_level: 0.3222, looped_step_level: 0.2819}
    energy_pj: {unrolled_digit: 2.857, unrolled_bit: 0.1099, looped_digit: 0.8354, looped_bit: 0.08956}
  float_arithmetic:
    area_um2: {add_32: 9369.0, multiply_32: 30040.0, add_64: 22920.0, multiply_64: 119000.0}
    hurry_um2: {add_32: 3508.0, multiply_32: 11800.0, add_64: 6754.0, multiply_64: 63450.0}
    flip_flops: {add_32: 0.0, multiply_32: 0.0, add_64: 0.0, multiply_64: 0.0}
    delay_ns: {add_32: 6.843, multiply_32: 6.492, add_64: 8.517, multiply_64: 8.434}
    energy_pj: {add_32: 24.23, multiply_32: 68.06, add_64: 56.68, multiply_64: 263.2}
  float_comparator:
    area_um2: {compare_bit: 33.58, select_bit: 23.09}
    hurry_um2: {compare_bit: 3.805, select_bit: 9.599}
    flip_flops: {compare_bit: 0.0, select_bit: 0.0}
    delay_ns: {level: 0.2209, select: 0.5117}
  float_converter:
    area_um2: {float_32: 2042.0, word_bit: 31.34, float_64: 8425.0}
    hurry_um2: {float_32: 922.8, word_bit: 11.16, float_64: 2122.0}
    flip_flops: {float_32: 0.0, word_bit: 0.0, float_64: 0.0}
    delay_ns: {float_32_word_16: 3.039, float_32_word_64: 5.327, float_64_word_16: 4.512, float_64_word_64: 5.95,
      float_32_word_32: 4.604, float_64_word_32: 5.203}
  dot_product:
    area_um2: {product_bit: 29.94}
    hurry_um2: {product_bit: 19.0}
    flip_flops: {product_bit: 0.0}
    delay_ns: {fixed: 2.113, level: 1.464}
  packed_alu:
    area_um2: {byte: 744.8}
    hurry_um2: {byte: 179.4}
    flip_flops: {byte: 0.0}
    delay_ns: {fixed: 2.249}
  arbiter:
    area_um2: {write_bit: 7.889, read_bit: 0.0, held_bit: 75.18, row_bit: 11.2, divider_bit: 16.43}
    hurry_um2: {write_bit: 0.0, read_bit: 1.973, held_bit: 3.129, row_bit: 3.81, divider_bit: 10.01}
    flip_flops: {write_bit: 0.0, read_bit: 0.0, held_bit: 2.09, row_bit: 0.02618, divider_bit: 0.01529}
    delay_ns: {fixed: 0.1077, bank_level: 0.4725, user_level: 0.5642, divider: 2.31}
  address_generator:
    area_um2: {product_bit: 16.45, shift_bit: 18.2, tree_bit: 0.3496, adder_bit: 27.03}
    hurry_um2: {product_bit: 4.646, shift_bit: 10.92, tree_bit: 1.281, adder_bit: 8.272}
    flip_flops: {product_bit: 0.0, shift_bit: 0.0, tree_bit: 0.0, adder_bit: 0.0}
    delay_ns: {level: 0.3512, row_level: 0.3908, shift: 0.0}
  dma:
    area_um2: {fixed: 25150.0, address_bit: 739.5, lane_bit: 27.68}
    hurry_um2: {fixed: 2193.0, address_bit: 0.0, lane_bit: 0.0}
    flip_flops: {fixed: 509.5, address_bit: 16.27, lane_bit: 0.2045}
    delay_ns: {fixed: 2.466}
  crossbar:
    area_um2: {operand_bit: 6.055, route_bit: 6.313, select: 7.051, bypass_bit: 10.79, register_bit: 19.44}
    hurry_um2: {operand_bit: 0.6201, route_bit: 0.0, select: 8.118, bypass_bit: 0.0, register_bit: 0.0}
    flip_flops: {operand_bit: 0.0, route_bit: 0.001661, select: 0.001592, bypass_bit: 0.04708, register_bit: 0.9749}
  counters:
    area_um2: {adder_bit: 307.7, state_bit: 0.0, read_bit: 38.64}
    hurry_um2: {adder_bit: 61.68, state_bit: 2.829, read_bit: 0.0}
    flip_flops: {adder_bit: 0.0, state_bit: 1.0, read_bit: 0.0}
    delay_ns: {fixed: 0.2655, level: 0.3892, read_level: 0.2596}
  steering:
    area_um2: {fixed: 280.5, result_bit: 8.106, slot: 41.39}
    hurry_um2: {fixed: 310.9, result_bit: 1.797, slot: 8.934}
    flip_flops: {fixed: 0.0, result_bit: 0.0203, slot: 0.8785}
  sequencer:
    area_um2: {fixed: 10930.0, bit: 36.63, beat: 33.25}
    hurry_um2: {fixed: 593.6, bit: 4.616, beat: 0.0}
    flip_flops: {fixed: 184.2, bit: 1.035, beat: 1.188}
    delay_ns: {fixed: 1.462}
  register_file:
    area_um2: {bit: 32.41, read_bit: 6.924, bypass_bit: 48.06}
    hurry_um2: {bit: 0.0, read_bit: 2.964, bypass_bit: 9.323}
    flip_flops: {bit: 0.9996, read_bit: 0.001987, bypass_bit: 1.008}
  memory_port:
    area_um2: {fixed: 0.0, bit: 32.54, lane_bit: 7.739}
    hurry_um2: {fixed: 36.99, bit: 2.329, lane_bit: 0.0}
    flip_flops: {fixed: 2.105, bit: 0.1259, lane_bit: 0.0}
