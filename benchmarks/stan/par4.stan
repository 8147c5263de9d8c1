#include hierarchy.stan
model {
  #include priors.stan
  for (i in 1:participants) {
    vector[traits] x = latent_mean + latent_sd .* score[i]';
    real phi = Phi(x[1]);
    real eta = exp(x[2]);
    real gamma = exp(x[3]);
    real tau = exp(x[4]);
    int seen = 0;
    int bursts = 0;
    for (k in 1:balloons[i]) {
      real omega = -gamma / log((phi + eta * (seen - bursts)) / (1 + eta * seen));
      for (l in 1:(pumps[i, k] + 1 - burst[i, k])) {
        target += bernoulli_logit_lupmf(l <= pumps[i, k] | tau * (omega - l));
      }
      seen += pumps[i, k];
      bursts += burst[i, k];
    }
  }
}
