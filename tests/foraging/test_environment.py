import pytest

from riskbook.errors import InputError

gymnasium = pytest.importorskip("gymnasium")
NAME = "riskbook.foraging.environment:Foraging-v1"


@pytest.mark.filterwarnings("error")
def test_it_passes_the_checker():
    from gymnasium.utils.env_checker import check_env

    check_env(gymnasium.make(NAME).unwrapped)


def test_rewards_add_up_to_the_payoff():
    env, endings = gymnasium.make(NAME, threat="medium", beta=3), set()
    for seed in range(12):
        seen, _ = env.reset(seed=seed, options={"start": "safe"})
        assert seen["player"].tolist() == [0, 0]
        total, over = 0, False
        while not over:
            dx, dy = min(seen["tokens"] - seen["player"], key=lambda gap: abs(gap).sum())
            seen, reward, over, _, about = env.step(1 + int(dx > 0) if dx else 3 + int(dy > 0))
            total += reward
        assert seen["tally"] > 0
        assert total == (-3 if about["caught"] else seen["tally"])
        endings.add(about["caught"])
    assert endings == {True, False}
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset()
    with pytest.raises(InputError):
        env.step(5)
