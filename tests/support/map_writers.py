"""One wafer in each map format, by code that shares nothing with the readers.

Each writer takes a `Probing` whose coordinates start at 0 or above, and returns bytes.
"""

import struct
from collections import Counter

from tests.support.lots import Probing
from tests.support.writers import disc

SYMBOLS = "0123456789ABCDEFGHIJKLNOPQRTUVWXYZ"


def sample(dies=None, wafer="01"):
    dies = {(x + 7, y + 7): bin for (x, y), bin in (dies or disc()).items()}
    return Probing(("P1", "L1", "", wafer, ""), 1_790_000_040, "T1", dies)


def drawn(wafer, symbol, blank, gap=""):
    width, height = (max(place[axis] for place in wafer.dies) + 2 for axis in (0, 1))
    return [
        gap.join(symbol(wafer.dies[x, y]) if (x, y) in wafer.dies else blank for x in range(width))
        for y in range(height)
    ]


def totals(wafer):
    passing = Counter(wafer.dies.values())[1]
    return len(wafer.dies), passing, len(wafer.dies) - passing


def text_map(wafer):
    (product, lot, sublot, name, step), (tested, passing, _) = wafer.names, totals(wafer)
    header = [f"DEVICE={product}", f"LOT={lot}", f"SUBLOT={sublot}", f"WAFER_ID={name}"]
    header += [f"STEP={step}", f"START_TIME={wafer.time}", f"NODE_NAM={wafer.tester}"]
    header += [f"TOTAL_TEST={tested}", f"TOTAL_PASS={passing}"]
    return "\n".join([*header, *drawn(wafer, SYMBOLS.__getitem__, "."), ""]).encode()


def sinf(wafer):
    rows, (product, lot, _, name, _) = drawn(wafer, "{:03}".format, "___", " "), wafer.names
    header = f"DEVICE:{product}\nLOT:{lot}\nWAFER:{name}\nFNLOC:180\nROWCT:{len(rows)}\n"
    header += f"COLCT:{len(rows[0].split())}\nBCEQU:001\nREFPX:1\nREFPY:1\n"
    return (header + "".join(f"RowData:{row}\n" for row in rows)).encode()


def _bins(wafer, tag):
    return "".join(
        f'<{tag} BinCode="{bin:02}" BinCount="{n}" BinQuality="{"Pass" if bin == 1 else "Fail"}"/>'
        for bin, n in Counter(wafer.dies.values()).items()
    )


def g85(wafer):
    rows, (product, lot, _, name, _) = drawn(wafer, "{:02}".format, "FF"), wafer.names
    return (
        f'<?xml version="1.0"?>\n<Map xmlns="http://www.semi.org" WaferId="{name}">\n'
        f'<Device ProductId="{product}" LotId="{lot}" BinType="HexaDecimal" NullBin="FF" '
        f'Rows="{len(rows)}" Columns="{len(rows[0]) // 2}" Orientation="0">{_bins(wafer, "Bin")}'
        f"<Data>{''.join(f'<Row><![CDATA[{row}]]></Row>' for row in rows)}</Data></Device></Map>"
    ).encode()


def e142(wafer, by_place=False):
    rows, (product, lot, _, name, _) = drawn(wafer, "{:02}".format, "FF"), wafer.names
    codes = [f"<BinCode>{row}</BinCode>" for row in rows]
    if by_place:
        codes = [f'<BinCode X="{x}" Y="{y}">{b:02}</BinCode>' for (x, y), b in wafer.dies.items()]
    return (
        '<MapData xmlns="urn:semi-org:xsd.E142-1.V1005.SubstrateMap"><Layouts>'
        f'<Layout LayoutId="Die"><Dimension X="{len(rows[0]) // 2}" Y="{len(rows)}"/>'
        f"<ProductId>{product}</ProductId></Layout></Layouts><Substrates>"
        f'<Substrate SubstrateId="{name}"><LotId>{lot}</LotId></Substrate></Substrates>'
        f'<SubstrateMaps><SubstrateMap SubstrateType="Wafer" SubstrateId="{name}" '
        'LayoutSpecifier="Wafer/Die"><Overlay><BinCodeMap BinType="HexaDecimal" NullBin="FF">'
        f"<BinDefinitions>{_bins(wafer, 'BinDefinition')}</BinDefinitions>{''.join(codes)}"
        "</BinCodeMap></Overlay></SubstrateMap></SubstrateMaps></MapData>"
    ).encode()


def tsk(wafer, x_way=2, first=(0, 0)):
    rows, (product, lot, _, name, _) = drawn(wafer, chr, "\0"), wafer.names
    data = bytearray(236)
    data[20:36], data[60:81] = product.encode().ljust(16), name.encode().ljust(21, b"\0")
    data[82:100], data[148:158] = lot.encode().ljust(18), b"2609211414"
    struct.pack_into(">HxBHH", data, 48, 180, 2, len(rows[0]), len(rows))
    struct.pack_into(">BB", data, 104, x_way, 1)
    struct.pack_into(">ii", data, 140, *first)
    struct.pack_into(">HHHI", data, 210, *totals(wafer), 236)
    for bin in map(ord, "".join(rows)):
        data += struct.pack(">3H", min(bin, 2) << 14, bool(bin) << 14, bin)
    return bytes(data)


def klarf(wafer, images=False):
    product, lot, _, name, step = wafer.names
    failing = [place for place, bin in wafer.dies.items() if bin != 1]
    end = "2 2\n 1 0\n 2 0" if images else "0 0"
    defects = [f"{n} 1.5e+02 7.0 {x} {y} 1 {end}" for n, (x, y) in enumerate(failing * 2, 1)]
    records = [
        *("FileVersion 1 2", "ResultTimestamp 09-21-26 14:14:00", f'LotID "{lot}"'),
        *(f'DeviceID "{product}"', f'StepID "{step}"', f'WaferID "{name}"'),
        f"SampleTestPlan {len(wafer.dies)}" + "".join(f"\n {x} {y}" for x, y in wafer.dies),
        "DefectRecordSpec 8 DEFECTID XREL YREL XINDEX YINDEX TEST IMAGECOUNT IMAGELIST",
        "\n ".join(["DefectList", *defects]),
        *("SummarySpec 2 TESTNO NDEFECT", f"SummaryList\n 1 {len(defects)}", "EndOfFile"),
    ]
    return "".join(f"{record};\n" for record in records).encode()


MAP_WRITERS = {each.__name__: each for each in (text_map, sinf, g85, e142, tsk, klarf)}
