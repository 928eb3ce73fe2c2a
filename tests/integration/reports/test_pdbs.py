"""The reader of portable PDBs gives what System.Reflection.Metadata gives."""

import line_programs


def truth(box, assembly):
    return box.run(["dotnet", box.stage.trace_check(), assembly, "--pdb"]).stdout


def ours(box, module, name, questions):
    return box.run(box.native("pdb_check", module, name), input=questions)


def test_every_statement_and_await_of_a_real_pdb_has_its_line(box):
    for assembly in (line_programs.beside(box), box.stage.scenarios()):
        expected = truth(box, assembly)
        assert sum(line.split()[3] == "1" for line in expected.splitlines()) >= 3
        assert ours(box, assembly, f"C:\\obj\\{assembly.stem}.pdb", expected).stdout == expected


def test_a_pdb_is_found_in_its_assembly_and_in_a_bundle(box):
    bundle = line_programs.bundled(box).read_bytes()
    # The one assembly follows the host.
    assembly = box.write("Lines.dll", bundle[bundle.rindex(b"MZ\x90\0"):])
    expected = truth(box, assembly)
    assert "Program.cs" in expected
    assert ours(box, assembly, "Lines.pdb", expected).stdout == expected
    assert ours(box, line_programs.bundled(box), "Lines.pdb", expected).stdout == expected


def test_a_pdb_with_another_id_is_not_used(box):
    assembly = line_programs.beside(box)
    first = truth(box, assembly).splitlines()[0]
    run = ours(box, assembly, "Lines.pdb", f"{first[:39]}{int(first[39] == '0')}{first[40:]}\n")
    assert run.stdout == ""
    assert "Lines.pdb is of another build than the traced Lines" in run.stderr
