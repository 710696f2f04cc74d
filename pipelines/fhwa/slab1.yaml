# Slab 1 of the FHWA Turner-Fairbank NDE laboratory (CC0), from github.com/TFHRCFASTNDElab/CHARISMA.
# The slab's grid lines are 2 in apart: numbered along x, lettered along y. Every second one was measured.
name: fhwa-slab1
root: data
length_unit: in

grid: {source: ie}

sources:
  ie:
    kind: files
    pattern: "ie_slab1/{y}-{x}.txt"
    spacing: 2
  er:
    kind: matrix
    file: er/S1AC.txt
    rows: x
    origin: [4, 4]
    spacing: 4
    unit: kohm cm
  hcp:
    kind: matrix
    file: hcp/HCP_accelerate_corrosion.xls
    sheet: SLAB1
    headers: true
    rows: x
    spacing: 2
    unit: mV

# FHWA published this layout for its identical slabs 3 and 8. That it holds for slab 1 is an inference.
labels:
  default: {label: sound, rectangle: [0, 0, 120, 40]}
  areas:
    - {label: shallow delamination, rectangle: [14, 6, 26, 14]}
    - {label: shallow delamination, rectangle: [14, 26, 26, 34]}
    - {label: honeycomb, rectangle: [34, 6, 46, 14]}
    - {label: honeycomb, rectangle: [34, 26, 46, 34]}
    - {label: void, rectangle: [74, 6, 86, 14]}
    - {label: void, rectangle: [74, 26, 86, 34]}
    - {label: deep delamination, rectangle: [94, 6, 106, 14]}
    - {label: deep delamination, rectangle: [94, 26, 106, 34]}
  unlabelled:
    - rectangle: [58, 0, 62, 40]  # probably a vertical crack
