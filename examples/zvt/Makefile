# make                builds matmul.elf with GCC
# make COMPILER=clang builds it with Clang and LLD
# make EARLIER_MSET=1 uses the mset* encodings that Coral NPU had until autumn 2026
COMPILER ?= gcc
CLANG ?= clang-19
EARLIER_MSET ?= 0
OUTPUT ?= matmul.elf
# The folder of zvt.h. Every C export for a Zvt target has a copy.
ZVT_INCLUDE ?= ../../export/src/kernel/zvt

gcc = riscv64-unknown-elf-gcc
clang = $(CLANG) --target=riscv32 -fuse-ld=lld

# No vector extension, so that the compiler leaves the vector unit and mtype alone.
CFLAGS = -march=rv32imf_zicsr_zbb -mabi=ilp32 -std=c99 -O2 -ffreestanding -nostdlib \
         -Wall -Wextra -Werror -pedantic -I$(ZVT_INCLUDE) -DZVT_EARLIER_MSET=$(EARLIER_MSET)
SOURCES = start.S main.c matmul.c

.PHONY: all
all:
	$($(COMPILER)) $(CFLAGS) -T coral.ld $(SOURCES) -o $(OUTPUT)
