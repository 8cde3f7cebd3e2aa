# make EXPORT=path/to/the/export [CC=clang]

EXPORT ?= ../../mulshift-out/systolic
HERE := $(dir $(lastword $(MAKEFILE_LIST)))

ifeq ($(origin CC),default)
CC = riscv64-unknown-elf-gcc
endif

ARCH = -march=rv32imac -mabi=ilp32
CFLAGS ?= -O2 -g
FLAGS = $(ARCH) -mcmodel=medany -std=c99 -Wall -Wextra -Werror -pedantic -ffreestanding -nostdlib \
	-ffunction-sections -fdata-sections -Wl,--gc-sections -I$(EXPORT) -I$(EXPORT)/model_operators
ifneq ($(findstring clang,$(CC)),)
FLAGS += --target=riscv32-unknown-elf -fuse-ld=lld
endif
# Only a table's conversion needs it, for soft float.
LDLIBS ?= $(shell riscv64-unknown-elf-gcc $(ARCH) -print-libgcc-file-name)

# The export's C files supply conversion and argmax. The linker drops the rest of them.
SOURCES = $(addprefix $(HERE),main.c network.c dense.c) \
	$(addprefix $(EXPORT)/,model_operators/model_matrices.c model.c model_weights.c model_kernel.S) \
	$(addprefix $(EXPORT)/model_selftest/,start.S board.c)

example.elf: $(SOURCES) $(wildcard $(HERE)*.h)
	$(CC) $(FLAGS) $(CFLAGS) -T $(EXPORT)/model_selftest/link.ld -o $@ $(SOURCES) $(LDLIBS)
