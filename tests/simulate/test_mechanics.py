import numpy as np
import pytest
from scipy import linalg, signal

from spanfuse.simulate import trials
from spanfuse.simulate.modes import Assembly
from spanfuse.simulate.response import Recorder
from spanfuse.simulate.structure import Structure, lay_out

FLAT = {"shape": "rectangle", "width_m": 0.05, "depth_m": 0.01}
FLAT_AS_PROFILE = {
    "shape": "profile",
    "area_m2": 5e-4,
    "lateral_moment_m4": 1.0417e-7,
    "vertical_moment_m4": 4.1667e-9,
    "torsion_m4": 1.46e-8,
}
TUBE = {"shape": "tube", "radius_m": 0.005, "wall_m": 0.002}
CLAMP = ["x", "y", "z", "rx", "ry", "rz"]
PINNED = {"end": ["x", "y", "z", "rx"], "end@5": ["y", "z"]}


def beam(**changes):
    """Two metres of steel in five bars."""
    return {
        "nodes": {"end": [0, 0, 0]},
        "bay_m": [0.4, 0, 0],
        "bars": [{"ends": ["end", "end@1"], "section": "beam", "repeat": 5}],
        "sections": {"beam": FLAT},
        "material": {"modulus_pa": 210e9, "poisson": 0.3, "density_kg_m3": 7800},
        "damping": 0.02,
        "supports": PINNED,
        "sensors": {"A": "end@1"},
        "hit": "end@3",
    } | changes


def assemble(structure):
    return Assembly.of(lay_out(Structure.parse(structure)))


@pytest.mark.parametrize(
    ("section", "gyration_m"),
    [(FLAT, 0.01 / 12**0.5), (FLAT_AS_PROFILE, 0.01 / 12**0.5), (TUBE, np.hypot(0.005, 0.003) / 2)],
)
@pytest.mark.parametrize(
    ("supports", "roots"),
    [
        (PINNED, np.pi * np.arange(1, 4)),
        ({"end": CLAMP}, [1.8751, 4.6941, 7.8548]),
        ({"end": CLAMP, "end@5": CLAMP}, [4.7300, 7.8532, 10.9956]),
    ],
)
def test_frequencies_match_closed_form_beams(section, gyration_m, supports, roots):
    found_hz = assemble(beam(sections={"beam": section}, supports=supports)).modes(np.ones(5), 100).frequencies_hz
    for exact_hz in (np.array(roots) / 2) ** 2 * gyration_m * np.sqrt(210e9 / 7800) / (2 * np.pi):
        assert np.abs(found_hz / exact_hz - 1).min() < 0.002


def test_a_heavy_joint_swings_on_the_beam_as_on_a_spring():
    bars = [{"ends": ["end", "end@5"], "section": "beam"}]
    cantilever = beam(bars=bars, supports={"end": CLAMP}, sensors={"A": "end@5"}, hit="end@5", joint_mass_kg=100)
    spring_n_m, moving_kg = 3 * 210e9 * 4.1667e-9 / 2**3, 100 + 33 / 140 * 7.8
    found_hz = assemble(cantilever).modes(np.ones(1), 100).frequencies_hz[0]
    assert found_hz == pytest.approx(np.sqrt(spring_n_m / moving_kg) / (2 * np.pi), rel=1e-3)


def test_the_response_of_a_damaged_beam_matches_direct_time_integration():
    structure, step_s, oversampling = beam(), 1e-4, 100
    simulated = trials(structure=structure, damage={"stiffness_loss": 0.6, "states": [2]}, forces_n=[1000], samples=150)

    assembly = assemble(structure)
    free = np.ix_(assembly.free, assembly.free)
    stiffness, mass = assembly.stiffness(np.array([1, 0.4, 1, 1, 1])).toarray()[free], assembly.mass.toarray()[free]
    damping = 2 * 0.02 * mass @ linalg.sqrtm(linalg.solve(mass, stiffness)).real
    sensor, hit = np.searchsorted(assembly.free, [1 * 6 + 1, 3 * 6 + 1])
    inverse = linalg.inv(mass + step_s / 2 * damping + step_s**2 / 4 * stiffness)
    position, velocity, acceleration, force = np.zeros((4, len(mass)))
    history = np.zeros(20_000)
    for step in range(1, len(history)):  # Newmark's average acceleration
        force[hit] = 1000 * np.sin(np.pi * min(step * step_s / 0.002, 1))
        position += step_s * velocity + step_s**2 / 4 * acceleration
        velocity += step_s / 2 * acceleration
        acceleration = inverse @ (force - damping @ velocity - stiffness @ position)
        position += step_s**2 / 4 * acceleration
        velocity += step_s / 2 * acceleration
        history[step] = acceleration[sensor]
    roll_off = np.linspace(0, 1, 21)
    gains = [1, *np.cos(np.pi / 2 * roll_off) ** 2, 0]
    taps = signal.firwin2(10_001, [0, *(40 + 10 * roll_off), 5000], gains, nfreqs=2**16 + 1, window=None, fs=1 / step_s)
    integrated = signal.fftconvolve(history, taps, "same")[::oversampling][:150]

    # The first samples also hold the quasi-static kick of the modes that are left out.
    error = (simulated.sources["A"].readings[1] - integrated)[10:]
    assert error.std() < 0.01 * integrated[10:].std()
    assert np.std(simulated.sources["A"].readings[0] - integrated) > 0.5 * integrated.std()


def test_a_mode_above_the_nyquist_frequency_does_not_fold_back():
    recorder = Recorder.for_ringing(100, 400, lowest_hz=30, damping=0.003)
    spectra = recorder.accelerance(np.array([30.0, 70.0]), 0.003) * recorder.hammer(1000, 0.002)
    within, beyond = recorder.sample(spectra, np.zeros(2))[:, 30:]
    assert beyond.std() < 1e-3 * within.std()


def test_ambient_forces_have_the_stated_size():
    recorder = Recorder(100, 400, 20_000)
    forces_n = np.fft.irfft(recorder.ambient(3.0, 2, np.random.default_rng(0)))
    assert forces_n.std(axis=1) == pytest.approx(3.0, rel=0.03)


def test_mixing_modes_follows_an_uneven_change_in_stiffness(settings_of):
    assembly = assemble(settings_of("bridge")["structure"])
    factors = 1 + 0.02 * np.random.default_rng(0).normal(size=60)
    exact_hz = assembly.modes(factors, 50).frequencies_hz
    mixed_hz = assembly.perturb(assembly.modes(np.ones(60), 100), factors).frequencies_hz
    assert mixed_hz[: len(exact_hz)] == pytest.approx(exact_hz, rel=3e-4)


def test_the_sparse_solver_misses_no_mode_of_the_bridge(settings_of):
    assembly = assemble(settings_of("bridge")["structure"])
    free = np.ix_(assembly.free, assembly.free)
    squares = linalg.eigvalsh(assembly.stiffness(np.ones(60)).toarray()[free], assembly.mass.toarray()[free])
    dense_hz = np.sqrt(squares) / (2 * np.pi)
    assert assembly.modes(np.ones(60), 150).frequencies_hz == pytest.approx(dense_hz[dense_hz < 150], rel=1e-5)
    assert dense_hz[0] == pytest.approx(4.39, abs=0.01)


def test_in_monitoring_the_weather_moves_every_frequency_more_than_the_damage_does(settings_of, simulate):
    settings = settings_of("monitoring")
    history = simulate("monitoring", "samples=2", "structure.damping=0.5")
    assembly = assemble(settings["structure"])
    intact_hz = assembly.modes(np.ones(60), 40).frequencies_hz
    swing = np.ptp(history.records["temperature"]) * settings["conditions"]["softening_per_c"] / 2
    assert len(history.geometry.damage) == 3
    for bars in history.geometry.damage.values():
        factors = 1 - settings["damage"]["stiffness_loss"] * np.isin(np.arange(60), bars)
        drops = 1 - assembly.modes(factors, 50).frequencies_hz[: len(intact_hz)] / intact_hz
        assert 0.002 < drops.max() < swing
