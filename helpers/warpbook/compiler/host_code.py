"""Compiles the device code of a file that also has host code: a program, a PyTorch extension."""

import os
import re
from collections.abc import Mapping, Sequence

from warpbook.compiler import headers, nvrtc
from warpbook.compiler.includes import includes_in
from warpbook.compiler.signature import name_expressions
from warpbook.compiler.tokens import bare_code, words

# Cooperative groups then do without libcu++, which takes nine tenths of such a file's compile.
_LIGHT_GROUPS = "-D_CG_LIMIT_INCLUDED_DEPENDENCIES"

_HOST_CODE = re.compile(
    r"<<\s*<|\b(?:int|void)\s+main\s*\(|\bcuda(?:Malloc|Memcpy|Free|Launch|DeviceSynchronize)"
    r"|\b(?:at|torch)::Tensor\b"
)


def compile_device_code(
    texts: Mapping[str, str], names: Sequence[str], options: Sequence[str]
) -> nvrtc.Output:
    """A file is taken apart only if it has host code and does not compile as it is."""
    # This is a worker. NVRTC would look for a "header" in the user's working folder.
    os.chdir(nvrtc.include_folders()[0])
    if _may_use_light_groups(texts):
        output = nvrtc.run(texts, name_expressions(names), [*options, _LIGHT_GROUPS])
        if output.succeeded:
            return output
    output = nvrtc.run(texts, name_expressions(names), options)
    if output.succeeded or not has_host_code(texts):
        return output
    from warpbook.compiler.pruning import compile_pruned  # plain files need no tree-sitter

    return compile_pruned(texts, names, options)


def _may_use_light_groups(texts: Mapping[str, str]) -> bool:
    """If the file counts on another header that the full one brings in, it fails to compile."""
    code = "\n".join(map(bare_code, texts.values()))
    return "cooperative_groups" in code and not words(code) & {"cuda", "cub", "thrust"}


def has_host_code(texts: Mapping[str, str]) -> bool:
    included = (match[2] for text in texts.values() for match in includes_in(text))
    return any(_HOST_CODE.search(bare_code(text)) for text in texts.values()) or any(
        name not in texts and headers.is_for_the_host(name) and not headers.is_usable(name)
        for name in included
    )
