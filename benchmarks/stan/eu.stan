#include hierarchy.stan
model {
  #include priors.stan
  for (i in 1:participants) {
    vector[traits] x = latent_mean + latent_sd .* score[i]';
    real psi = Phi(x[1]);
    real xi = exp(x[2]);
    real rho = 2 * Phi(x[3]);
    real tau = exp(x[4]);
    real lam = exp(x[5]);
    int seen = 0;
    int bursts = 0;
    for (k in 1:balloons[i]) {
      real weight = exp(-xi * seen);
      real p = weight * psi + (1 - weight) * bursts / fmax(seen, 1);
      for (l in 1:(pumps[i, k] + 1 - burst[i, k])) {
        real utility = (1 - p) - p * lam * pow(l - 1, rho);
        target += bernoulli_logit_lupmf(l <= pumps[i, k] | tau * utility);
      }
      seen += pumps[i, k];
      bursts += burst[i, k];
    }
  }
}
