/* Every instruction of the RISC-V Zvt v0.4 matrix extension, for stock GCC and Clang.
 *
 * Each comes in two forms:
 *
 *   zvt_vtmms_tvv(0, 8, 16);                    a statement
 *   __asm__ volatile(ZVT_VTMMS_TVV(0, 8, 16));  a line of text, to build a larger asm statement
 *
 * Operands are in the specification's order. Tiles and vector registers are constant numbers, and
 * one that does not fit its field stops the build. In the text form an integer register is its
 * name or an asm operand, such as a0 or %[row].
 *
 * The compiler does not know about the tiles or `mtype`, and any vsetvli that it emits clears
 * `mtype`. So use the statements in files that are built without vector extensions, such as with
 * -march=rv32im_zicsr, and write vector instructions there with ZVT_VECTOR. Elsewhere, keep each
 * sequence inside one asm statement.
 *
 * Define ZVT_EARLIER_MSET as 1 for the mset* encodings that Coral NPU had until autumn 2026.
 */
#ifndef ZVT_H
#define ZVT_H

#include <stdint.h>

#ifndef ZVT_EARLIER_MSET
#define ZVT_EARLIER_MSET 0
#endif

/* Operands of msetmtype and msetmtypei. */
#define ZVT_E8 0  /* vsew */
#define ZVT_E16 1
#define ZVT_E32 2
#define ZVT_E64 3
#define ZVT_W1 1  /* mtwiden: a tile element is 1, 2 or 4 times as wide as SEW */
#define ZVT_W2 2
#define ZVT_W4 3
#define ZVT_MTYPE(tm, tk, mtwiden) ((uint32_t)(tm) << 10 | (uint32_t)(tk) << 5 | (mtwiden))
/* altfmt = 1 makes the second operand of a multiply signed, E5M2 or BF16. */
#define ZVT_VTYPE(vsew, altfmt) ((uint32_t)(altfmt) << 8 | (uint32_t)(vsew) << 3)

/* Tile subset specifiers. The 32-bit tiles are 0, 4, 8 and 12. */
#define ZVT_ROW(tile, index) ((uint32_t)(tile) << 27 | (uint32_t)(index))
#define ZVT_COLUMN(tile, index) (ZVT_ROW(tile, index) | UINT32_C(1) << 24)

/* Vector instructions as text, whatever -march says. */
#define ZVT_VECTOR(text) ".option push\n.option arch, +zve32x\n" text "\n.option pop\n"

/* Text. */

#define ZVT_R_(opcode, funct3, funct7, rd, rs1, rs2) \
    ".insn r " #opcode ", " #funct3 ", " #funct7 ", " #rd ", " #rs1 ", " #rs2 "\n"
#define ZVT_FITS_(value, mask) \
    ".if (" #value ") & ~" #mask "\n.error \"a Zvt operand is out of range\"\n.endif\n"
#define ZVT_AT_(value, bit) " + ((" #value ") << " #bit ")"
#define ZVT_MULTIPLY_(bits, tile, a, b) \
    ZVT_FITS_(tile, 14) ZVT_FITS_(a, 31) ZVT_FITS_(b, 31) \
    ".4byte " #bits ZVT_AT_(tile, 8) ZVT_AT_(a, 20) ZVT_AT_(b, 15) "\n"

#if ZVT_EARLIER_MSET
#define ZVT_MSETMTYPE(mtype, vtype) ZVT_R_(0x57, 7, 0x41, x0, mtype, vtype)
/* This form has no altfmt field, so that operand must be 0. */
#define ZVT_MSETMTYPEI(vsew, altfmt, mtwiden) \
    ZVT_FITS_(vsew, 3) ZVT_FITS_(altfmt, 0) ZVT_FITS_(mtwiden, 3) \
    ".4byte 0x84307057" ZVT_AT_(vsew, 23) ZVT_AT_(mtwiden, 15) "\n"
#define ZVT_MSETT_(rd, rs1, which) ZVT_R_(0x57, 7, 0x42, rd, rs1, which)
#else
#define ZVT_MSETMTYPE(mtype, vtype) ZVT_R_(0x57, 7, 0x42, x0, mtype, vtype)
#define ZVT_MSETMTYPEI(vsew, altfmt, mtwiden) \
    ZVT_FITS_(vsew, 3) ZVT_FITS_(altfmt, 1) ZVT_FITS_(mtwiden, 3) \
    ".4byte 0x88407057" ZVT_AT_(vsew, 23) ZVT_AT_(altfmt, 28) ZVT_AT_(mtwiden, 15) "\n"
#define ZVT_MSETT_(rd, rs1, which) ZVT_R_(0x57, 7, 0x44, rd, rs1, which)
#endif
#define ZVT_MSETTN(rd, rs1) ZVT_MSETT_(rd, rs1, x0)
#define ZVT_MSETTM(rd, rs1) ZVT_MSETT_(rd, rs1, x1)
#define ZVT_MSETTK(rd, rs1) ZVT_MSETT_(rd, rs1, x2)

#define ZVT_VTLE8(tss, address) ZVT_R_(0x07, 7, 0x09, x0, address, tss)
#define ZVT_VTLE16(tss, address) ZVT_R_(0x07, 7, 0x19, x0, address, tss)
#define ZVT_VTLE32(tss, address) ZVT_R_(0x07, 7, 0x29, x0, address, tss)
#define ZVT_VTLE64(tss, address) ZVT_R_(0x07, 7, 0x39, x0, address, tss)
#define ZVT_VTSE8(tss, address) ZVT_R_(0x27, 7, 0x09, x0, address, tss)
#define ZVT_VTSE16(tss, address) ZVT_R_(0x27, 7, 0x19, x0, address, tss)
#define ZVT_VTSE32(tss, address) ZVT_R_(0x27, 7, 0x29, x0, address, tss)
#define ZVT_VTSE64(tss, address) ZVT_R_(0x27, 7, 0x39, x0, address, tss)

/* .insn spells vector register n as xn, so vd and vs2 must be plain numbers here. */
#define ZVT_VTMV_V_T(vd, tss) ".insn r 0x57, 6, 0x21, x" #vd ", " #tss ", x31\n"
#define ZVT_VTMV_T_V(tss, vs2) ".insn r 0x57, 6, 0x2f, x0, " #tss ", x" #vs2 "\n"
#define ZVT_VTZERO(tile) ZVT_FITS_(tile, 15) ".4byte 0x43e06057" ZVT_AT_(tile, 8) "\n"
#define ZVT_VTDISCARD() ".4byte 0x43c06057\n"

/* tile[m][n] += the sum over k of a[k][m] * b[k][n] */
#define ZVT_VTMMU_TVV(tile, a, b) ZVT_MULTIPLY_(0xf2000077, tile, a, b)
#define ZVT_VTMMS_TVV(tile, a, b) ZVT_MULTIPLY_(0xf20000f7, tile, a, b)
#define ZVT_VTFMM_TVV(tile, a, b) ZVT_MULTIPLY_(0xf2001077, tile, a, b)
#define ZVT_VTFMM_ALT_TVV(tile, a, b) ZVT_MULTIPLY_(0xf20010f7, tile, a, b)

/* Statements. Those with constant operands are macros, so that they also work at -O0. */

/* Leaves vl = 0: follow it with zvt_msettn. */
static inline void zvt_msetmtype(uint32_t mtype, uint32_t vtype) {
    __asm__ volatile(ZVT_MSETMTYPE(%0, %1) : : "r"(mtype), "r"(vtype));
}

/* Leaves tm = tn = tk = 0. */
#define zvt_msetmtypei(vsew, altfmt, mtwiden) \
    __asm__ volatile(ZVT_MSETMTYPEI(%0, %1, %2) : : "i"(vsew), "i"(altfmt), "i"(mtwiden))

/* Each returns the size that was granted. */
#define ZVT_SIZE_(name, TEXT) \
    static inline uint32_t name(uint32_t wanted) { \
        uint32_t granted; \
        __asm__ volatile(TEXT(%0, %1) : "=r"(granted) : "r"(wanted)); \
        return granted; \
    }
ZVT_SIZE_(zvt_msettn, ZVT_MSETTN)
ZVT_SIZE_(zvt_msettm, ZVT_MSETTM)
ZVT_SIZE_(zvt_msettk, ZVT_MSETTK)

/* Each moves tn elements of a row or a column. */
#define ZVT_TRANSFER_(name, TEXT, Pointer) \
    static inline void name(uint32_t tss, Pointer address) { \
        __asm__ volatile(TEXT(%0, %1) : : "r"(tss), "r"(address) : "memory"); \
    }
ZVT_TRANSFER_(zvt_vtle8, ZVT_VTLE8, const void *)
ZVT_TRANSFER_(zvt_vtle16, ZVT_VTLE16, const void *)
ZVT_TRANSFER_(zvt_vtle32, ZVT_VTLE32, const void *)
ZVT_TRANSFER_(zvt_vtle64, ZVT_VTLE64, const void *)
ZVT_TRANSFER_(zvt_vtse8, ZVT_VTSE8, void *)
ZVT_TRANSFER_(zvt_vtse16, ZVT_VTSE16, void *)
ZVT_TRANSFER_(zvt_vtse32, ZVT_VTSE32, void *)
ZVT_TRANSFER_(zvt_vtse64, ZVT_VTSE64, void *)

/* These two move elements of width SEW, so a 32-bit tile needs ZVT_E32 with ZVT_W1. */
#define zvt_vtmv_v_t(vd, tss) \
    __asm__ volatile(ZVT_VTMV_V_T(%0, %1) : : "i"(vd), "r"((uint32_t)(tss)))
#define zvt_vtmv_t_v(tss, vs2) \
    __asm__ volatile(ZVT_VTMV_T_V(%0, %1) : : "r"((uint32_t)(tss)), "i"(vs2))

/* Coral NPU clears elements of width SEW, so use ZVT_E32 with ZVT_W1 here too. */
#define zvt_vtzero(tile) __asm__ volatile(ZVT_VTZERO(%0) : : "i"(tile))
#define zvt_vtdiscard() __asm__ volatile(ZVT_VTDISCARD())

#define ZVT_ISSUE_(TEXT, tile, a, b) \
    __asm__ volatile(TEXT(%0, %1, %2) : : "i"(tile), "i"(a), "i"(b))
#define zvt_vtmmu_tvv(tile, a, b) ZVT_ISSUE_(ZVT_VTMMU_TVV, tile, a, b)
#define zvt_vtmms_tvv(tile, a, b) ZVT_ISSUE_(ZVT_VTMMS_TVV, tile, a, b)
#define zvt_vtfmm_tvv(tile, a, b) ZVT_ISSUE_(ZVT_VTFMM_TVV, tile, a, b)
#define zvt_vtfmm_alt_tvv(tile, a, b) ZVT_ISSUE_(ZVT_VTFMM_ALT_TVV, tile, a, b)

#endif
