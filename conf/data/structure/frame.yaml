# @package data.simulate.structure
# Teng's 9.912 x 0.354 x 0.354 m frame of 355 steel tubes. NAME@3 is node NAME, three bays along.
bay_m: [0.354, 0, 0]
nodes: # x along the span, y up, z across
  near: [0, 0, 0]
  far: [0, 0, 0.354]
  near_top: [0, 0.354, 0]
  far_top: [0, 0.354, 0.354]
bars:
  - {ends: [near, near@1], section: tube, repeat: 28} # 1-112: chords
  - {ends: [far, far@1], section: tube, repeat: 28}
  - {ends: [near_top, near_top@1], section: tube, repeat: 28}
  - {ends: [far_top, far_top@1], section: tube, repeat: 28}
  - {ends: [near, near_top], section: tube, repeat: 29} # 113-228: rings
  - {ends: [far, far_top], section: tube, repeat: 29}
  - {ends: [near, far], section: tube, repeat: 29}
  - {ends: [near_top, far_top], section: tube, repeat: 29}
  - {ends: [near, near_top@1], section: tube, repeat: 28} # 229-340: diagonals of the four faces
  - {ends: [far_top, far@1], section: tube, repeat: 28}
  - {ends: [far, near@1], section: tube, repeat: 28}
  - {ends: [near_top, far_top@1], section: tube, repeat: 28}
  - {ends: [near, far_top], section: tube, repeat: 15, every: 2} # 341-355: across every other ring
sections:
  tube: {shape: tube, radius_m: 0.005, wall_m: 0.002}
material: {modulus_pa: 210.0e+9, poisson: 0.3, density_kg_m3: 7800}
damping: 0.003
supports: {near: [x, y, z], far: [x, y, z], near@28: [x, y, z], far@28: [x, y, z]}
sensors:
  {A: near@2, B: near@4, C: near@6, D: near@8, E: near@10, F: near@12, G: near@14,
   H: near@16, I: near@18, J: near@20, K: near@22, L: near@24, M: near@26}
sensor_axis: y
hit: near_top@9
hit_axis: y
elements_per_bar: 1 # a tube's own first mode is far above the band
joint_mass_kg: 0
