package kafka

// reportMark is the metadata of offsets that nothing resumes from.
const reportMark = "streamsql: for lag tools only"
