//! `mset*`, `mstatus` and the conditions under which matrix instructions are illegal.

use mulshift_hardware::{MsetEncodings, ZvtExtension};
use mulshift_machine::Exception::IllegalInstruction;

use super::rig::*;

const VILL: u32 = 1 << 31;

fn msetmtype(rig: &mut Rig, mtype: u32, vtype: u32) -> (u32, u32) {
    rig.run("vsetivli x0, 3, e8, m1, tu, mu");
    rig.run(&format!("li a1, {mtype}; li a2, {vtype}; msetmtype a1, a2"));
    assert_eq!(rig.csr(VL), 0);
    (rig.csr(MTYPE), rig.csr(VTYPE))
}

fn is_illegal(rig: &mut Rig, code: &str) -> bool {
    matches!(rig.exception(code), Some(IllegalInstruction(_)))
}

#[test]
fn msetmtype_derives_lmul_and_clamps_the_lengths() {
    for mut rig in [Rig::new(), Rig::with(specification)] {
        for (request, granted) in [
            ((0x24e3, 0x103), (0x2483, 0x1c0)),
            ((0xff_fce2, 0x008), (0x4042, 0x0c9)),
            ((0x1c61, 0x010), (0x1c21, 0x0d2)),
            ((0x1c61, 0x008), (0x1c41, 0x0c9)),
            ((0x1c60, 0x04f), (0, 0x04f)),
            ((0x1c22, 0x010), (0, VILL)),
            ((0x1c21, 0x110), (0, VILL)),
            ((0x1c21, 0x018), (0, VILL)),
            ((0x1c23, 0x200), (0, VILL)),
        ] {
            assert_eq!(msetmtype(&mut rig, request.0, request.1), granted, "{request:x?}");
        }
    }
}

#[test]
fn the_lengths_follow_vlen_and_te() {
    for (vlen, te, lmuls) in
        [(32, 4, [0, 1, 2]), (128, 32, [1, 2, 3]), (512, 32, [0, 0, 1]), (1024, 4, [0; 3])]
    {
        let mut rig = Rig::with(|engine| (engine.vlen, engine.te) = (vlen, te));
        for (bits, vlmul) in [8, 16, 32].into_iter().zip(lmuls) {
            rig.run(&configure(bits, false, [usize::from(u16::MAX) + 2; 3]));
            let mtype = (te << 10 | (32 / bits) << 5) as u32 | (64 / bits).ilog2();
            assert_eq!(
                (rig.csr(VTYPE) & 7, rig.csr(VL), rig.csr(MTYPE)),
                (vlmul, te as u32, mtype)
            );
        }
    }
}

#[test]
fn every_vsetvl_unconfigures_the_engine_and_keeps_the_tiles() {
    for code in [
        "vsetvli a0, x0, e8, m1, ta, ma, alt",
        "vsetivli a0, 1, e8, m1, ta, ma",
        "vsetvl a0, x0, x0",
    ] {
        let mut rig = Rig::new();
        rig.set_slice(0, 32, &[7, 9]);
        assert_eq!((rig.run(code).csr(MTYPE), rig.csr(VTYPE) & VILL), (0, 0));
        for code in [
            "msettm a0, a0",
            "msettk a0, a0",
            "vtzero mt0",
            "vtmv.v.t v8, x0",
            "vtmmu.tvv mt0, v8, v16",
        ] {
            assert!(is_illegal(&mut rig, code), "{code}");
        }
        assert_eq!(rig.run("vtdiscard").slice(0, 32, 2), [7, 9]);
    }
}

#[test]
fn the_corner_cases_follow_the_target() {
    let (mut coral, mut spec) = (Rig::new(), Rig::with(specification));
    // A reserved bit of mtype, then a reserved vlmul.
    assert_eq!(
        (msetmtype(&mut coral, 0x87, 0), msetmtype(&mut spec, 0x87, 0)),
        ((0, VILL), (0x83, 0xc0))
    );
    assert_eq!(
        (msetmtype(&mut coral, 0x83, 4), msetmtype(&mut spec, 0x83, 4)),
        ((0x83, 0xc0), (0, VILL))
    );
    let unconfigured = "vsetivli x0, 3, e16, m2, ta, ma; msettn a0, x0";
    assert_eq!((coral.run(unconfigured).a0(), spec.run(unconfigured).a0()), (16, 0));
}

#[test]
fn the_earlier_encodings_configure_alike() {
    let mut earlier = Rig::with(|engine| engine.mset_encodings = MsetEncodings::Earlier);
    // msetmtypei e16, w2; then msettn, msettm and msettk from a1.
    let words = "li a1, 11; .word 0x84b17057, 0x8405f057, 0x8415f057, 0x8425f057";
    assert_eq!([MTYPE, VTYPE, VL].map(|csr| earlier.run(words).csr(csr)), [0x2c42, 0xc9, 11]);
    assert_eq!(msetmtype(&mut earlier, 0x4083, 0x100), (0x4083, 0x1c0));
    assert!(is_illegal(&mut earlier, ".word 0x88007057"));
}

#[test]
fn mstatus_tracks_what_each_instruction_changes() {
    const CLEAN: u32 = 2 << 29 | 2 << 13 | 2 << 9;
    for (code, ms_fs_vs) in [
        ("nop", [2, 2, 2]),
        ("msettk a0, a0", [2, 2, 3]),
        ("vtse32 x0, (a1)", [2, 2, 3]),
        ("vtmv.v.t v4, x0", [2, 2, 3]),
        ("vtle16 x0, (a1)", [3, 2, 3]),
        ("vtmv.t.v x0, v4", [3, 2, 3]),
        ("vtzero mt8", [3, 2, 3]),
        ("vtfmm.tvv mt4, v4, v12", [3, 3, 3]),
        ("vtdiscard", [1, 2, 3]),
        ("feq.s a0, f0, f0", [2, 2, 2]),
        ("fmv.w.x f0, a0", [2, 3, 2]),
        ("csrwi vxrm, 1", [2, 2, 3]),
        ("csrw mstatus, x0", [0, 3, 3]),
    ] {
        let setup = format!(
            "{} li a1, {DTCM}; li a0, {CLEAN}; csrw mstatus, a0",
            configure(32, false, [4; 3])
        );
        let status = Rig::new().run(&setup).run(code).csr(MSTATUS);
        assert_eq!([29, 13, 9].map(|at| status >> at & 3), ms_fs_vs, "{code}");
        assert_eq!(status >> 31 == 1, ms_fs_vs.contains(&3), "{code}");
    }
}

#[test]
fn only_configuration_works_with_ms_off_or_under_vill() {
    for setup in ["li a0, 0x60000000; csrc mstatus, a0", "msetmtypei e32, w4"] {
        let mut rig = Rig::new();
        rig.run(&format!("{} li a1, {DTCM}; {setup}", configure(8, true, [4; 3])));
        for code in [
            "vtle8 x0, (a1)",
            "vtse32 x0, (a1)",
            "vtmv.t.v x0, v1",
            "vtzero mt0",
            "vtdiscard",
            "vtmms.tvv mt0, v0, v1",
        ] {
            assert!(is_illegal(&mut rig, code), "{code} after {setup}");
        }
        assert_eq!(rig.run(&configure(8, true, [4; 3])).csr(VL), 4);
    }
}

#[test]
fn reserved_operands_trap() {
    for (bits, altfmt, legal, illegal) in [
        (8, false, "vtmms.tvv mt12, v25, v1", "vtmms.tvv mt2, v8, v16"),
        (8, false, "vtmmu.tvv mt0, v9, v9", "vtmmu.tvv mt0, v10, v16"),
        (8, false, "vtzero mt4", "vtzero mt5"),
        (8, false, "vtle32 x0, (a1)", "vtle64 x0, (a1)"),
        (8, false, "vtmmu.tvv mt0, v8, v16", "csrwi vstart, 1; vtmmu.tvv mt0, v8, v16"),
        (8, false, "vtzero mt0", "csrwi vstart, 1; vtzero mt0"),
        (16, false, "vtfmm.tvv mt0, v10, v26", "vtfmm.tvv mt0, v8, v12"),
        (16, false, "vtfmm.tvv mt0, v8, v16", "vtfmm.tvv mt0, v9, v16"),
        (16, false, "vtfmm.tvv mt0, v8, v16", "vtfmm.alt.tvv mt0, v8, v16"),
        (16, true, "vtfmm.alt.tvv mt0, v8, v16", "vtfmm.tvv mt0, v8, v16"),
        (16, true, "vtfmm.alt.tvv mt0, v8, v16", "csrwi frm, 5; vtfmm.alt.tvv mt0, v8, v16"),
        (32, false, "vtfmm.tvv mt0, v4, v28", "vtmms.tvv mt0, v8, v16"),
        (32, false, "vtmv.v.t v4, x0", "vtmv.v.t v6, x0"),
        (
            8,
            false,
            "msetmtypei e8, w4; vtmms.tvv mt0, v8, v16",
            "msetmtypei e8, w2; vtmms.tvv mt0, v8, v16",
        ),
    ] {
        let mut rig = Rig::with(specification);
        rig.run(&format!("{} li a1, {DTCM}; {legal}", configure(bits, altfmt, [16; 3])));
        assert!(is_illegal(&mut rig, illegal), "{illegal}");
    }
}

#[test]
fn absent_extensions_trap() {
    let mut base = Rig::with(|engine| engine.extensions = vec![ZvtExtension::Zvtbase]);
    for (bits, code) in [
        (8, "vtle8 x0, (a1)"),
        (8, "vtmv.v.t v8, x0"),
        (8, "vtmms.tvv mt0, v8, v16"),
        (16, "vtse16 x0, (a1)"),
        (16, "vtmms.tvv mt0, v8, v16"),
        (32, "vtfmm.tvv mt0, v8, v16"),
    ] {
        let code = format!("{} li a1, {DTCM}; {code}", configure(bits, false, [16; 3]));
        Rig::new().run(&code);
        assert!(is_illegal(&mut base, &code), "{code}");
    }
    assert_eq!(base.run("msetmtypei e8alt, w4").csr(VTYPE), VILL);
    for bits in [8, 16] {
        assert!(is_illegal(
            &mut Rig::new(),
            &(configure(bits, false, [16; 3]) + "vtfmm.tvv mt0, v8, v16")
        ));
    }
}
