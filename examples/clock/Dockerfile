FROM scratch
COPY clock /clock
USER 65534
ENTRYPOINT ["/clock"]
