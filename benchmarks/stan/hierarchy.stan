// The data and non-centred parameters that all three programs share.
data {
  int<lower=1> participants;
  int<lower=1> traits;
  int<lower=1> most_balloons;
  array[participants] int balloons;
  array[participants, most_balloons] int pumps;
  array[participants, most_balloons] int burst;
  vector[traits] prior_mean;
  vector[traits] prior_sd;
  vector[traits] prior_spread;
}
parameters {
  vector[traits] latent_mean;
  vector<lower=0>[traits] latent_sd;
  matrix[participants, traits] score;
}
