# The parts that arrays are priced in. To use your own technology, copy this file, change the figures,
# and name the copy under `cost:` in an experiment. A figure that is left out is zero.
#
# Sources:
#   Aladdin      harvard-acc/ALADDIN, common/power_func.h (40/45 nm, 1 ns)
#   Accelergy    Accelergy-Project/accelergy-aladdin-plug-in, data/
#   CACTI        CACTI 7 at 45 nm: 8 KB with one port (25,666 um2, 9.9 mW) and 256 B (1,413 um2, 0.34 mW)
#   DSA          PolyArch/dsa-scheduler, src/insts/full.ssinst.power_area.csv
name: 45 nm
clock_ns: 1
unsized_memory_bytes: 32KB  # what a scratchpad with no stated capacity is priced as
parts:
  # Integer parts are 32 bits wide. Energy is for one operation.
  int_add: {area_um2: 278, energy_pj: 0.21, leakage_mw: 0.00225, source: Aladdin}
  int_multiply: {area_um2: 6351, energy_pj: 12.68, leakage_mw: 0.0779, source: Aladdin}
  int_divide: {area_um2: 5716, energy_pj: 50.7, leakage_mw: 0.0701,
    source: "area 0.90 multipliers (DSA); our estimate: leakage by area, energy 4 multiplications"}
  logic: {area_um2: 50.4, energy_pj: 0.018, leakage_mw: 0.00061, source: Aladdin}
  shift: {area_um2: 249.6, energy_pj: 0.417, leakage_mw: 0.0017, source: Aladdin}
  compare: {area_um2: 71, energy_pj: 0.029, leakage_mw: 0.00085,
    source: "Accelergy; our estimate: leakage by area"}
  counter: {area_um2: 495.5, energy_pj: 0.251, leakage_mw: 0.0059,
    source: "Accelergy; our estimate: leakage by area"}
  convert: {area_um2: 527.6, energy_pj: 0.627, leakage_mw: 0.00395,
    source: "our estimate: an adder and a shifter"}

  fp32_add: {area_um2: 4361, energy_pj: 16.68, leakage_mw: 0.0531, source: Aladdin}
  fp32_multiply: {area_um2: 8967, energy_pj: 35.32, leakage_mw: 0.1198, source: Aladdin}
  fp32_divide: {area_um2: 14706, energy_pj: 141.3, leakage_mw: 0.1965,
    source: "area 1.64 multipliers (DSA); our estimate: leakage by area, energy 4 multiplications"}
  fp32_math: {area_um2: 13328, energy_pj: 208, leakage_mw: 0.1729,
    source: "our estimate: a multiplier and an adder, used 4 times"}
  fp64_add: {area_um2: 9885, energy_pj: 43.75, leakage_mw: 0.1332, source: Aladdin}
  fp64_multiply: {area_um2: 22270, energy_pj: 113.8, leakage_mw: 0.2764, source: Aladdin}
  fp64_divide: {area_um2: 63024, energy_pj: 455.2, leakage_mw: 0.7822,
    source: "area 2.83 multipliers (DSA); our estimate: leakage by area, energy 4 multiplications"}
  fp64_math: {area_um2: 32155, energy_pj: 630.2, leakage_mw: 0.4096,
    source: "our estimate: a multiplier and an adder, used 4 times"}

  register_bit: {area_um2: 5.98, energy_pj: 0.009, leakage_mw: 0.000074, source: Aladdin}
  # One input to four outputs, 32 bits wide.
  crossbar: {area_um2: 569.5, energy_pj: 0.68, leakage_mw: 0.0068,
    source: "Accelergy, at 2 ns; our estimate: leakage by area"}
  # 32 bits from a tile to its neighbour.
  wire: {area_um2: 100, energy_pj: 0.5, leakage_mw: 0.0012,
    source: "our estimate: two repeaters a bit; 0.3 mm at 0.2 pF/mm and 1 V, a quarter of the bits rising"}

  sram_bank: {area_um2: 631, leakage_mw: 0.032, source: "CACTI: the line through both sizes, at 0 B"}
  sram_kb: {area_um2: 3129, leakage_mw: 1.234, source: "CACTI: the slope of that line"}
  sram_read: {energy_pj: 4.66, source: "CACTI, 8 KB"}
  sram_write: {energy_pj: 4.06, source: "CACTI, 8 KB"}
  config_read: {energy_pj: 1.12, source: "CACTI, 64 bits from 256 B"}
