// What System.Reflection.Metadata reads in an assembly's PDB, as lines of
//   ID TOKEN OFFSET IS_AWAIT LINE CHECKSUM PATH
// for both ends of each sequence point. An await's number is the rank of the state that its IL stores.
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;

static class PdbLines
{
    static readonly Guid AsyncSteps = new("54FD2AC5-E925-401A-9C2A-F94F171072F8");

    public static void Print(string assembly)
    {
        using var image = new PEReader(File.OpenRead(assembly));
        image.TryOpenAssociatedPortablePdb(
            assembly, path => File.Exists(path) ? File.OpenRead(path) : null, out var provider, out _);
        MetadataReader pdb = provider!.GetMetadataReader();
        string id = Convert.ToHexStringLower(pdb.DebugMetadataHeader!.Id.AsSpan());
        using var output = new StreamWriter(Console.OpenStandardOutput());
        foreach (MethodDebugInformationHandle handle in pdb.MethodDebugInformation)
        {
            MethodDefinitionHandle method = handle.ToDefinitionHandle();
            SequencePoint[] all = [.. pdb.GetMethodDebugInformation(handle).GetSequencePoints()];
            SequencePoint[] shown = [.. all.Where(point => !point.IsHidden)];
            if (shown.Length == 0)
                continue;
            void Put(int asked, bool isAwait, int offset)
            {
                SequencePoint point = shown.LastOrDefault(p => p.Offset <= offset, shown[0]);
                Document file = pdb.GetDocument(point.Document);
                output.WriteLine(
                    $"{id} {MetadataTokens.GetToken(method)} {asked} {(isAwait ? 1 : 0)} " +
                    $"{point.StartLine} {Convert.ToHexStringLower(pdb.GetBlobBytes(file.Hash))} " +
                    pdb.GetString(file.Name));
            }
            foreach (int offset in all.SelectMany(p => new[] { p.Offset, Math.Max(p.Offset - 1, 0) }))
                Put(offset, false, offset);
            int address = image.GetMetadataReader().GetMethodDefinition(method).RelativeVirtualAddress;
            var awaits = YieldOffsets(pdb, method).Select(offset =>
                (offset, state: StateStoredAtEnd(image.GetMethodBody(address).GetILBytes()![..offset]))).ToArray();
            foreach (var (offset, state) in awaits.Where(each => each.state != null))
                Put(awaits.Count(other => other.state < state), true, offset);
        }
    }

    static IEnumerable<int> YieldOffsets(MetadataReader pdb, MethodDefinitionHandle method)
    {
        foreach (var custom in pdb.GetCustomDebugInformation(method).Select(pdb.GetCustomDebugInformation))
        {
            BlobReader steps = pdb.GetBlobReader(custom.Value);
            if (pdb.GetGuid(custom.Kind) != AsyncSteps)
                continue;
            for (steps.ReadInt32(); steps.RemainingBytes > 0; steps.ReadCompressedInteger())
            {
                yield return steps.ReadInt32();
                steps.ReadInt32();
            }
        }
    }

    // ldarg.0, the constant, dup, stloc.0, stfld. A trimmer may have rewritten the method.
    static int? StateStoredAtEnd(byte[] il) => il switch
    {
        [.., 0x02, 0x1f, var state, 0x25, 0x0a, 0x7d, _, _, _, _] => state,
        [.., 0x02, >= 0x16 and <= 0x1e and var code, 0x25, 0x0a, 0x7d, _, _, _, _] => code - 0x16,
        _ => null,
    };
}
