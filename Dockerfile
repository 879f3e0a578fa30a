FROM node:20-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
# The `prepare` script compiles, and the sources come later so that this layer is kept. `npm pack` runs it.
RUN npm ci --ignore-scripts
COPY . .
# The image gets the package as a user would: what the tarball lacks is missing here too.
RUN npm pack --pack-destination /tmp \
  && npm install --global --prefix /opt/passdown /tmp/passdown-*.tgz

FROM node:20-slim
ENV NODE_ENV=production PATH=/opt/passdown/bin:$PATH
COPY --from=build /opt/passdown /opt/passdown
# A new volume takes its owner from this folder.
RUN install -d -o node -g node /data
USER node
WORKDIR /data
EXPOSE 8080
ENTRYPOINT ["passdown"]
CMD ["--help"]
