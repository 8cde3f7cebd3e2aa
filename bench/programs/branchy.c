/* Short blocks and branches that depend on data: a recursive quicksort, binary searches, a
   bitwise CRC and an interpreter with a jump table, all on pseudo-random values. */
#include "common.h"

enum { ROUNDS = 600, VALUES = 2048 };
static uint32_t values[VALUES];

NOINLINE static void sort(int low, int high) {
    if (low >= high) return;
    uint32_t pivot = values[(low + high) / 2];
    int i = low, j = high;
    while (i <= j) {
        while (values[i] < pivot) i++;
        while (values[j] > pivot) j--;
        if (i > j) break;
        uint32_t kept = values[i];
        values[i++] = values[j];
        values[j--] = kept;
    }
    sort(low, j);
    sort(i, high);
}

NOINLINE static int search(uint32_t wanted) {
    int low = 0, high = VALUES;
    while (low < high) {
        int middle = (low + high) / 2;
        if (values[middle] < wanted) low = middle + 1;
        else high = middle;
    }
    return low;
}

NOINLINE static uint32_t crc(uint32_t state, uint8_t byte) {
    state ^= byte;
    for (int bit = 0; bit < 8; bit++) state = state & 1 ? state >> 1 ^ 0xedb88320u : state >> 1;
    return state;
}

NOINLINE static uint32_t interpret(uint32_t state, uint32_t word) {
    switch (word & 7) {
    case 0: return state + word;
    case 1: return state ^ word >> 3;
    case 2: return state - search(word);
    case 3: return crc(state, word >> 8);
    case 4: return state * 33;
    case 5: return state + word % 1000;
    case 6: return ~state;
    default: return mix(state, word);
    }
}

int main(void) {
    uint32_t state = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < VALUES; i++) values[i] = rng();
        sort(0, VALUES - 1);
        for (int i = 0; i < VALUES; i++) state = interpret(state + search(rng()), values[i]);
    }
    return state;
}
