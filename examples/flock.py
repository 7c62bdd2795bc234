"""A flock of birds in one world, which must all fly through the same gaps.

python examples/flock.py             # headless
python examples/flock.py --window    # needs pygame
"""

import random
import sys

import numpy as np

import evo

FRAMES, SPACING, HALF_GAP = 1000, 40, 0.1  # the sky is 1 high, and the walls are frames apart


def play(population, draw=None):
    """Gives the frames that each bird lasted."""
    heights, speeds = np.full(len(population), 0.5), np.zeros(len(population))
    lasted, is_alive = np.zeros(len(population)), np.ones(len(population), bool)
    gaps = [random.uniform(0.25, 0.75) for _ in range(FRAMES // SPACING)]  # evo seeds `random`
    for frame in range(FRAMES):
        gap, distance = gaps[frame // SPACING], 1 - frame % SPACING / SPACING
        seen = np.column_stack([gap - heights, 20 * speeds, np.full(len(population), distance)])
        flaps = population.act(seen)[:, 0] > 0  # a row for each bird, alive or not
        speeds = np.where(flaps, 0.025, speeds - 0.003)
        heights += speeds
        is_alive &= abs(heights - gap) < HALF_GAP if distance < 0.2 else abs(heights - 0.5) < 0.5
        lasted += is_alive
        if draw:
            draw(heights[is_alive], gaps, frame)
        if not is_alive.any():
            break
    return lasted


def play_in_a_window(population):
    import pygame

    screen, clock = pygame.display.set_mode((600, 400)), pygame.time.Clock()

    def draw(heights, gaps, frame):
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            raise KeyboardInterrupt  # the run is saved, and can be resumed
        screen.fill("lightblue")
        for wall, gap in enumerate(gaps):
            left, top = 100 + 6 * ((wall + 0.8) * SPACING - frame), 400 * (1 - gap - HALF_GAP)
            pygame.draw.rect(screen, "darkgreen", (left, 0, 48, 400))
            pygame.draw.rect(screen, "lightblue", (left, top, 48, 800 * HALF_GAP))
        for height in heights:
            pygame.draw.circle(screen, "orange", (100, 400 * (1 - height)), 5)
        pygame.display.flip()
        clock.tick(240)

    return play(population, draw)


if __name__ == "__main__":
    result = evo.evolve(
        play_in_a_window if "--window" in sys.argv else play,
        inputs=["gap above", "speed", "distance"],
        outputs=["flap"],
        together=True,
        stop_at=FRAMES,
    )
    print(f"The champion lasts {result.score:.0f} frames, and is in {result.out}")
