"""printf follows C's rules, which are not Python's. With a GPU, the card is held to the same."""

import warpbook as wb

CALLS = {
    '"%#o %#o %#x %#X %#6x", 8, 0, 0, 255, 10': "010 0 0 0XFF    0xa",
    '"%hd %hu %hx %hi", 70000, -1, 0x12345, 40000': "4464 65535 2345 -25536",
    '"%lld %llu %llx", -1ll, -1ll, 1ll << 40': "-1 18446744073709551615 10000000000",
    '"[%.0d] [%06.3d] [%+u] [% d] [%-+4d]", 0, 7, 3, 3, 3': "[] [   007] [3] [ 3] [+3  ]",
    '"[%*d] [%*d]", 4, 1, -4, 2': "[   1] [2   ]",
    '"%06f %F %#.0f %#g %e", INFINITY, -INFINITY, 2.0, 1.0, 0.0': "   inf -INF 2. 1.00000 0.000000e+00",
    '"%a %.2A", 1.0, 10.0': "0x1p+0 0X1.40P+3",
    '"[%5s] [%-4.2s] [%3c] 100%%", "ab", "xyz", 65': "[   ab] [xy  ] [  A] 100%",
    '"[%6p] %p %s", (void*)16, (void*)0, (char*)0': "[  0x10] (nil) (null)",
}


def test_conversions(cu, capsys):
    body = "".join(f'printf({call}); printf("\\n");\n' for call in CALLS)
    path = cu(f"__global__ void k() {{\n{body}}}")
    assert wb.simulate(path, "k", 1, 1, ()).output.splitlines() == list(CALLS.values())
    wb.load(path, "k")(1, 1, ())
    assert capsys.readouterr().out.splitlines() == list(CALLS.values())
