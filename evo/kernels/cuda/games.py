"""A game on a GPU: a thread takes one episode to its network's next turn."""

from ..games.dynamics import OVER, GameDynamics
from ..games.match import match_of
from ..scalar import Array, Integer, Scalar, int32, scalar


def turn_function(dynamics: GameDynamics) -> Scalar:
    """For `fill`, over live[genome, episode]. Step -1 begins the episodes."""
    prepare, play, settle, input_of, is_masked, descriptor = match_of(dynamics)
    inputs, outputs, described = dynamics.inputs, dynamics.outputs, dynamics.described
    first_output, size = dynamics.places.outputs, dynamics.state_size

    def turn(
        genome: Integer,
        episode: Integer,
        step: Integer,
        recorded_steps: Integer,
        live: Array,
        memories: Array,
        shared: Array,
        starts: Array,
        scaling: Array,
        noise: Array,
        given: Array,
        sensed: Array,
        returns: Array,
        steps: Array,
        descriptors: Array,
        recorded: Array,
        rewards: Array,
        masked: Array,
    ) -> Integer:
        if not live[genome, episode]:
            return int32(0)
        m, totals = memories[genome, episode, 0:], memories[genome, episode, size:]
        if step < 0:
            prepare(m, shared)
            for cell in range(starts.shape[1]):
                m[cell] = starts[episode, cell]
        for output in range(outputs if step >= 0 else 0):
            m[first_output + output] = given[genome, episode, output]
            if step < recorded_steps:
                m[first_output + output] += noise[episode, step, output]
        play(m, shared, totals, step >= 0)
        if step >= 0:
            reward = settle(m)
            returns[genome, episode] += reward
            steps[genome, episode] = step + 1
            if step < recorded_steps:
                rewards[genome, episode, step] = reward
            if m[OVER]:
                for part in range(described):
                    descriptors[genome, episode, part] = descriptor(m, part)
                return int32(0)
        for source in range(inputs):
            seen = input_of(m, source, scaling[0, source], scaling[1, source])
            sensed[genome, episode, source] = seen
            if step + 1 < recorded_steps:
                recorded[genome, episode, step + 1, source] = seen
        for output in range(outputs if step + 1 < recorded_steps else 0):
            masked[genome, episode, step + 1, output] = is_masked(m, output)
        return int32(1)

    turn.__qualname__ = f"turn_{dynamics.fingerprint}"  # the cache knows a kernel by this name
    return scalar(turn)
