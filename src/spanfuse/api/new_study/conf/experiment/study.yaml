# @package _global_
# How this study differs from spanfuse's defaults.
name: study
data: {window: 100, align: false}
beside: [forest]
tuning: {trials: 4}
