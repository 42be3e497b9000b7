// The world round the array, for CXXRTL: a host, the configuration store, DRAM and a model of fmath.
// testbench.v is the same world in Verilog. The macros in capitals come from the array.
#include <algorithm>
#include <cstring>

namespace {
using Math = uint64_t (*)(uint64_t select, uint64_t a, uint64_t b);

template <size_t N> uint8_t *bytes(cxxrtl::value<N> &port) { return reinterpret_cast<uint8_t *>(port.data); }
template <size_t N> uint8_t *bytes(cxxrtl::wire<N> &port) { return bytes(port.curr); }
template <class Port> uint64_t read(Port &port, size_t offset, size_t size) {
  uint64_t number = 0;
  memcpy(&number, bytes(port) + offset, size);
  return number;
}
template <class Port> uint64_t read(Port &port) { return read(port, 0, (Port::bits + 7) / 8); }
template <size_t N> void write(cxxrtl::value<N> &port, const void *from, size_t size = (N + 7) / 8) {
  memcpy(bytes(port), from, size);
}
template <size_t N> void write(cxxrtl::value<N> &port, uint64_t number) { write(port, &number); }

struct World {
  cxxrtl_design::p_cgra top;
  const uint8_t *lines;
  uint64_t line_count;
  uint8_t *dram;
  uint64_t dram_bytes;
  Math math;
  int64_t debt = 0;

  // An output that passes through modules may take several rounds to follow an input.
  void settle() {
    do top.eval();
    while (top.commit());
  }

  void answer() {
#if DRAM_BEAT
    uint8_t beat[DRAM_BEAT] = {};
    if (uint64_t at = read(top.p_dram__address); at < dram_bytes)
      memcpy(beat, dram + at, std::min<uint64_t>(DRAM_BEAT, dram_bytes - at));
    write(top.p_dram__read__data, beat);
    write(top.p_dram__ready, debt < DRAM_BANDWIDTH);
#endif
#if MATH_TILES
    for (size_t tile = 0, at = 0; tile < MATH_TILES; tile++, at += WORD)
      if (uint64_t select = read(top.p_math__select, tile, 1); select & MATH_VALID) {
        uint64_t result = math(select, read(top.p_math__a, at, WORD), read(top.p_math__b, at, WORD));
        memcpy(bytes(top.p_math__result) + at, &result, WORD);
      }
#endif
  }

  void tick() {
    write(top.p_clk, uint64_t(0));
    if (DRAM_BEAT || MATH_TILES) answer();
    settle();
    uint64_t line = read(top.p_line__address);
#if DRAM_BEAT
    for (uint64_t byte = 0, at = read(top.p_dram__write__address); byte < DRAM_BEAT; byte++, at++)
      if (bytes(top.p_dram__write__bytes)[byte / 8] >> byte % 8 & 1 && at < dram_bytes)
        dram[at] = bytes(top.p_dram__write__data)[byte];
    debt = std::max<int64_t>(0, debt + DRAM_BEAT * read(top.p_dram__beat) - DRAM_BANDWIDTH);
    if (read(top.p_dram__open)) debt = DRAM_LATENCY * DRAM_BANDWIDTH;
#endif
    write(top.p_clk, 1);
    top.eval();
    top.commit();
    if (line < line_count) write(top.p_line, lines + line * LINE_BYTES);
    settle();
  }
};
}  // namespace

EXPORT World *world_open(const uint8_t *lines, uint64_t line_count, uint8_t *dram, uint64_t dram_bytes, Math math) {
  World *world = new World{{}, lines, line_count, dram, dram_bytes, math};
  write(world->top.p_rst, 1);
  world->tick();
  write(world->top.p_rst, uint64_t(0));
  return world;
}

EXPORT void world_close(World *world) { delete world; }

// Writes words of the scratchpad through the host port, or reads them back.
EXPORT void world_access(World *world, uint8_t *scratchpad, uint64_t first, uint64_t stop, bool writes) {
  auto &top = world->top;
  write(top.p_host__enable, 1);
  write(top.p_host__write, writes);
  for (uint64_t word = first; word < stop; word++) {
    write(top.p_host__address, word);
    write(top.p_host__write__data, scratchpad + word * WORD);
    world->tick();
    if (!writes) memcpy(scratchpad + word * WORD, bytes(top.p_host__read__data), WORD);
  }
  write(top.p_host__enable, uint64_t(0));
}

// Gives whether the array is still busy after so many clocks.
EXPORT bool world_run(World *world, bool starts, uint64_t clocks) {
  write(world->top.p_start, starts);
  do {
    world->tick();
    write(world->top.p_start, uint64_t(0));
  } while (--clocks && read(world->top.p_busy));
  return read(world->top.p_busy);
}

EXPORT uint64_t world_cycles(World *world) { return read(world->top.p_cycles); }
EXPORT uint64_t world_result(World *world) { return read(world->top.p_result); }
