//! The vector unit's arithmetic: each operation's mnemonic, funct6 and forms.

use super::form::*;
use crate::isa::row::Row;

/// Declares an enum for each family of operations, and `rows()` with a [`Row`] for every form.
macro_rules! families {
    ($($(#[$doc:meta])* $name:ident { $($op:ident $stem:literal $funct6:literal $forms:expr;)+ })+) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum $name {
                $(#[doc = concat!("`", $stem, "`")] $op,)+
            }

            impl $name {
                pub(super) fn rows() -> impl Iterator<Item = Row<Self>> {
                    const TABLE: &[($name, &str, u32, &[Form])] =
                        &[$(($name::$op, $stem, $funct6, &$forms)),+];
                    TABLE.iter().flat_map(|&(op, stem, funct6, forms)| {
                        forms.iter().map(move |form| form.row(op, stem, funct6))
                    })
                }
            }
        )+
    };
}

families! {
    /// An integer operation on each element.
    Integer {
        Add     "vadd"      0x00 [IVV, IVX, IVI];
        Sub     "vsub"      0x02 [IVV, IVX];
        Rsub    "vrsub"     0x03 [IVX, IVI];
        Minu    "vminu"     0x04 [IVV, IVX];
        Min     "vmin"      0x05 [IVV, IVX];
        Maxu    "vmaxu"     0x06 [IVV, IVX];
        Max     "vmax"      0x07 [IVV, IVX];
        And     "vand"      0x09 [IVV, IVX, IVI];
        Or      "vor"       0x0a [IVV, IVX, IVI];
        Xor     "vxor"      0x0b [IVV, IVX, IVI];
        Adc     "vadc"      0x10 [VVM, VXM, VIM];
        Madc    "vmadc"     0x11 [VVM, VXM, VIM, VV, VX, VI];
        Sbc     "vsbc"      0x12 [VVM, VXM];
        Msbc    "vmsbc"     0x13 [VVM, VXM, VV, VX];
        Merge   "vmerge"    0x17 [VVM, VXM, VIM];
        Mv      "vmv"       0x17 [V_V, V_X, V_I];
        Mseq    "vmseq"     0x18 [IVV, IVX, IVI];
        Msne    "vmsne"     0x19 [IVV, IVX, IVI];
        Msltu   "vmsltu"    0x1a [IVV, IVX];
        Mslt    "vmslt"     0x1b [IVV, IVX];
        Msleu   "vmsleu"    0x1c [IVV, IVX, IVI];
        Msle    "vmsle"     0x1d [IVV, IVX, IVI];
        Msgtu   "vmsgtu"    0x1e [IVX, IVI];
        Msgt    "vmsgt"     0x1f [IVX, IVI];
        Sll     "vsll"      0x25 [IVV, IVX, IVU];
        Srl     "vsrl"      0x28 [IVV, IVX, IVU];
        Sra     "vsra"      0x29 [IVV, IVX, IVU];
        Nsrl    "vnsrl"     0x2c NARROW;
        Nsra    "vnsra"     0x2d NARROW;
        ZextVf4 "vzext.vf4" 0x12 [UNARY.vs1(4)];
        SextVf4 "vsext.vf4" 0x12 [UNARY.vs1(5)];
        ZextVf2 "vzext.vf2" 0x12 [UNARY.vs1(6)];
        SextVf2 "vsext.vf2" 0x12 [UNARY.vs1(7)];
        Divu    "vdivu"     0x20 [MVV, MVX];
        Div     "vdiv"      0x21 [MVV, MVX];
        Remu    "vremu"     0x22 [MVV, MVX];
        Rem     "vrem"      0x23 [MVV, MVX];
        Mulhu   "vmulhu"    0x24 [MVV, MVX];
        Mul     "vmul"      0x25 [MVV, MVX];
        Mulhsu  "vmulhsu"   0x26 [MVV, MVX];
        Mulh    "vmulh"     0x27 [MVV, MVX];
        Madd    "vmadd"     0x29 [MAC_VV, MAC_VX];
        Nmsub   "vnmsub"    0x2b [MAC_VV, MAC_VX];
        Macc    "vmacc"     0x2d [MAC_VV, MAC_VX];
        Nmsac   "vnmsac"    0x2f [MAC_VV, MAC_VX];
        Waddu   "vwaddu"    0x30 [MVV, MVX];
        Wadd    "vwadd"     0x31 [MVV, MVX];
        Wsubu   "vwsubu"    0x32 [MVV, MVX];
        Wsub    "vwsub"     0x33 [MVV, MVX];
        WadduW  "vwaddu"    0x34 WIDE;
        WaddW   "vwadd"     0x35 WIDE;
        WsubuW  "vwsubu"    0x36 WIDE;
        WsubW   "vwsub"     0x37 WIDE;
        Wmulu   "vwmulu"    0x38 [MVV, MVX];
        Wmulsu  "vwmulsu"   0x3a [MVV, MVX];
        Wmul    "vwmul"     0x3b [MVV, MVX];
        Wmaccu  "vwmaccu"   0x3c [MAC_VV, MAC_VX];
        Wmacc   "vwmacc"    0x3d [MAC_VV, MAC_VX];
        Wmaccus "vwmaccus"  0x3e [MAC_VX];
        Wmaccsu "vwmaccsu"  0x3f [MAC_VV, MAC_VX];
    }

    /// An operation that rounds by `vxrm` or saturates into `vxsat`.
    FixedPoint {
        Saddu  "vsaddu"  0x20 [IVV, IVX, IVI];
        Sadd   "vsadd"   0x21 [IVV, IVX, IVI];
        Ssubu  "vssubu"  0x22 [IVV, IVX];
        Ssub   "vssub"   0x23 [IVV, IVX];
        Smul   "vsmul"   0x27 [IVV, IVX];
        Ssrl   "vssrl"   0x2a [IVV, IVX, IVU];
        Ssra   "vssra"   0x2b [IVV, IVX, IVU];
        Nclipu "vnclipu" 0x2e NARROW;
        Nclip  "vnclip"  0x2f NARROW;
        Aaddu  "vaaddu"  0x08 [MVV, MVX];
        Aadd   "vaadd"   0x09 [MVV, MVX];
        Asubu  "vasubu"  0x0a [MVV, MVX];
        Asub   "vasub"   0x0b [MVV, MVX];
    }

    /// An integer reduction.
    Reduction {
        Sum   "vredsum"   0x00 [MVS];
        And   "vredand"   0x01 [MVS];
        Or    "vredor"    0x02 [MVS];
        Xor   "vredxor"   0x03 [MVS];
        Minu  "vredminu"  0x04 [MVS];
        Min   "vredmin"   0x05 [MVS];
        Maxu  "vredmaxu"  0x06 [MVS];
        Max   "vredmax"   0x07 [MVS];
        Wsumu "vwredsumu" 0x30 [IVS];
        Wsum  "vwredsum"  0x31 [IVS];
    }

    /// An operation on mask bits.
    Mask {
        Andn  "vmandn"   0x18 [MM];
        And   "vmand"    0x19 [MM];
        Or    "vmor"     0x1a [MM];
        Xor   "vmxor"    0x1b [MM];
        Orn   "vmorn"    0x1c [MM];
        Nand  "vmnand"   0x1d [MM];
        Nor   "vmnor"    0x1e [MM];
        Xnor  "vmxnor"   0x1f [MM];
        Cpop  "vcpop.m"  0x10 [COUNT.vs1(0x10)];
        First "vfirst.m" 0x10 [COUNT.vs1(0x11)];
        Sbf   "vmsbf.m"  0x14 [UNARY.vs1(1)];
        Sof   "vmsof.m"  0x14 [UNARY.vs1(2)];
        Sif   "vmsif.m"  0x14 [UNARY.vs1(3)];
        Iota  "viota.m"  0x14 [UNARY.vs1(0x10)];
        Id    "vid.v"    0x14 [NULLARY.vs1(0x11)];
    }

    /// An operation that moves elements.
    Permutation {
        Gather     "vrgather"     0x0c [IVV, IVX, IVU];
        GatherEi16 "vrgatherei16" 0x0e [IVV];
        Slideup    "vslideup"     0x0e [IVX, IVU];
        Slidedown  "vslidedown"   0x0f [IVX, IVU];
        Slide1up   "vslide1up"    0x0e [MVX];
        Slide1down "vslide1down"  0x0f [MVX];
        Compress   "vcompress"    0x17 [MM.named(".vm")];
        ToScalar   "vmv"          0x10 [X_S];
        FromScalar "vmv"          0x10 [S_X];
        Whole      "vmv"          0x27 WHOLE;
    }

    /// A floating-point operation of Zve32f, Zvfbfmin or Zvfbfwma.
    Floating {
        Add        "vfadd"             0x00 [FVV, FVF];
        Redusum    "vfredusum"         0x01 [FVS];
        Sub        "vfsub"             0x02 [FVV, FVF];
        Redosum    "vfredosum"         0x03 [FVS];
        Min        "vfmin"             0x04 [FVV, FVF];
        Redmin     "vfredmin"          0x05 [FVS];
        Max        "vfmax"             0x06 [FVV, FVF];
        Redmax     "vfredmax"          0x07 [FVS];
        Sgnj       "vfsgnj"            0x08 [FVV, FVF];
        Sgnjn      "vfsgnjn"           0x09 [FVV, FVF];
        Sgnjx      "vfsgnjx"           0x0a [FVV, FVF];
        Slide1up   "vfslide1up"        0x0e [FVF];
        Slide1down "vfslide1down"      0x0f [FVF];
        ToScalar   "vfmv"              0x10 [F_S];
        FromScalar "vfmv"              0x10 [S_F];
        CvtXuF     "vfcvt.xu.f.v"      0x12 [FLOAT_UNARY.vs1(0x00)];
        CvtXF      "vfcvt.x.f.v"       0x12 [FLOAT_UNARY.vs1(0x01)];
        CvtFXu     "vfcvt.f.xu.v"      0x12 [FLOAT_UNARY.vs1(0x02)];
        CvtFX      "vfcvt.f.x.v"       0x12 [FLOAT_UNARY.vs1(0x03)];
        CvtRtzXuF  "vfcvt.rtz.xu.f.v"  0x12 [FLOAT_UNARY.vs1(0x06)];
        CvtRtzXF   "vfcvt.rtz.x.f.v"   0x12 [FLOAT_UNARY.vs1(0x07)];
        WcvtFXu    "vfwcvt.f.xu.v"     0x12 [FLOAT_UNARY.vs1(0x0a)];
        WcvtFX     "vfwcvt.f.x.v"      0x12 [FLOAT_UNARY.vs1(0x0b)];
        WcvtBf16   "vfwcvtbf16.f.f.v"  0x12 [FLOAT_UNARY.vs1(0x0d)];
        NcvtXuF    "vfncvt.xu.f.w"     0x12 [FLOAT_UNARY.vs1(0x10)];
        NcvtXF     "vfncvt.x.f.w"      0x12 [FLOAT_UNARY.vs1(0x11)];
        NcvtRtzXuF "vfncvt.rtz.xu.f.w" 0x12 [FLOAT_UNARY.vs1(0x16)];
        NcvtRtzXF  "vfncvt.rtz.x.f.w"  0x12 [FLOAT_UNARY.vs1(0x17)];
        NcvtBf16   "vfncvtbf16.f.f.w"  0x12 [FLOAT_UNARY.vs1(0x1d)];
        Sqrt       "vfsqrt.v"          0x13 [FLOAT_UNARY.vs1(0x00)];
        Rsqrt7     "vfrsqrt7.v"        0x13 [FLOAT_UNARY.vs1(0x04)];
        Rec7       "vfrec7.v"          0x13 [FLOAT_UNARY.vs1(0x05)];
        Class      "vfclass.v"         0x13 [FLOAT_UNARY.vs1(0x10)];
        Merge      "vfmerge"           0x17 [VFM];
        Mv         "vfmv"              0x17 [V_F];
        Mfeq       "vmfeq"             0x18 [FVV, FVF];
        Mfle       "vmfle"             0x19 [FVV, FVF];
        Mflt       "vmflt"             0x1b [FVV, FVF];
        Mfne       "vmfne"             0x1c [FVV, FVF];
        Mfgt       "vmfgt"             0x1d [FVF];
        Mfge       "vmfge"             0x1f [FVF];
        Div        "vfdiv"             0x20 [FVV, FVF];
        Rdiv       "vfrdiv"            0x21 [FVF];
        Mul        "vfmul"             0x24 [FVV, FVF];
        Rsub       "vfrsub"            0x27 [FVF];
        Madd       "vfmadd"            0x28 FUSED;
        Nmadd      "vfnmadd"           0x29 FUSED;
        Msub       "vfmsub"            0x2a FUSED;
        Nmsub      "vfnmsub"           0x2b FUSED;
        Macc       "vfmacc"            0x2c FUSED;
        Nmacc      "vfnmacc"           0x2d FUSED;
        Msac       "vfmsac"            0x2e FUSED;
        Nmsac      "vfnmsac"           0x2f FUSED;
        WmaccBf16  "vfwmaccbf16"       0x3b FUSED;
    }
}
